"""Model-labelled claims that differ from their source in one name, sign or role."""

# Each is a source, the claims that it supports, and the claims that it does not.
VARIANTS = [
    (
        "该项目由张伟负责，预计明年完成验收。",
        ["张伟负责该项目，预计明年完成验收。", "這個項目由張偉負責。"],
        ["该项目由张强负责，预计明年完成验收。", "李娜负责该项目，预计明年完成验收。"],
    ),
    (
        "陈晓东毕业于北京大学，现在在杭州市从事软件开发。",
        ["陈晓东毕业于北大。", "陈晓东目前在杭州从事软件开发。"],
        ["陈晓东毕业于南京大学。", "陈晓东现在在苏州从事软件开发。", "陈晓明毕业于北京大学。"],
    ),
    (
        "青霉素由亚历山大·弗莱明于1928年发现。",
        ["弗莱明在1928年发现了青霉素。"],
        ["青霉素由巴斯德于1928年发现。", "青霉素由亚历山大·弗莱明于1928年在德意志发现。"],
    ),
    (
        "2024年3月，公司在波兰开设了一家工厂。",
        ["公司于2024年3月在波兰新开了一家工厂。"],
        ["2024年3月，公司在巴西开设了一家工厂。"],
    ),
    (
        "腾讯在去年发布了新的云计算平台。",
        ["去年，腾讯推出了新的云计算平台。"],
        ["华为在去年发布了新的云计算平台。"],
    ),
    (
        "The samples are stored at -20 °C.",
        ["Samples are stored at −20 °C.", "The samples are stored at minus 20 °C."],
        ["The samples are stored at 20 °C."],
    ),
    (
        "At night the temperature fell to -5 degrees.",
        ["At night the temperature fell to 5 degrees below zero."],
        ["At night the temperature fell to 5 degrees."],
    ),
    (
        "The account balance is $40.",
        ["The balance of the account is $40."],
        ["The account balance is -$40."],
    ),
    ("Sales change in May: -5%.", ["Sales fell by 5% in May."], ["Sales changed by 5% in May."]),
    (
        "样品的保存温度为-20度。",
        ["样品的保存温度是零下20度。", "样品保存温度为负二十度。"],
        ["样品的保存温度为20度。"],
    ),
    ("Delivery takes 5-9 days.", ["Delivery takes 5 to 9 days."], ["Delivery takes -9 days."]),
    ("适宜温度为5度-9度。", ["适宜温度为5到9度。"], []),
    ("花期在2月和3月。", ["花期在2、3月。"], ["花期在1、3月。"]),
    (
        "The team size went from 9 to 5 last year.",
        ["Last year the team size went to 5 from 9."],
        ["The team size went from 5 to 9 last year.", "Last year the team size went to 9 from 5."],
    ),
    (
        "The margin rose by 3% to 12%.",
        ["The margin rose to 12%."],
        ["The margin rose by 12%.", "The margin rose to 3%."],
    ),
    (
        "团队人数从9人调整到5人。",
        ["团队人数由9人调整至5人。"],
        ["团队人数从5人调整到9人。", "团队人数由5人变为9人。"],
    ),
    (
        "Alice scored 85 and Bob scored 91.",
        ["Bob scored 91 and Alice scored 85."],
        ["Alice scored 91 and Bob scored 85."],
    ),
    (
        "Acme acquired Globex in 2020.",
        ["Globex was acquired by Acme in 2020.", "In 2020, Acme acquired Globex."],
        ["Globex acquired Acme in 2020.", "Acme was acquired by Globex in 2020."],
    ),
    (
        "Maria Lopez was hired by Tom Baker.",
        ["Baker hired Lopez."],
        ["Tom Baker was hired by Maria Lopez.", "Lopez hired Tom Baker."],
    ),
    (
        "The tenant must notify the landlord in writing.",
        ["The landlord must be notified in writing by the tenant."],
        ["The landlord must notify the tenant in writing."],
    ),
    (
        "The train runs from Paris to Lyon.",
        ["The train runs to Lyon from Paris."],
        ["The train runs from Lyon to Paris."],
    ),
    ("Alice married Bob in May in Paris.", ["Bob married Alice in Paris in May."], []),
    ("Paris is the capital of France.", ["France's capital is Paris."], []),
    (
        "Anna chaired the meeting and Ben took the minutes.",
        ["Ben took the minutes and Anna chaired the meeting."],
        ["Ben chaired the meeting and Anna took the minutes."],
    ),
    (
        "Revenue was 5 million in 2022 and 9 million in 2023.",
        ["Revenue was 9 million in 2023 and 5 million in 2022."],
        ["Revenue was 9 million in 2022 and 5 million in 2023."],
    ),
    (
        "总部位于深圳，在成都设有研发中心。",
        ["研发中心设在成都。"],
        ["总部位于成都，在深圳设有研发中心。"],
    ),
    ("We sell red cars and blue cars.", ["We sell blue cars and red cars."], []),
    ("We sell apples, pears and plums.", ["We sell plums, pears and apples."], []),
    ("The kit has bolts and nuts.", ["The kit has nuts and bolts."], []),
    (
        "甲方应向乙方支付违约金。",
        ["违约金应由甲方向乙方支付。"],
        ["乙方应向甲方支付违约金。"],
    ),
    (
        "2020年，腾讯收购了搜狗。",
        ["2020年，搜狗被腾讯收购。"],
        ["2020年，搜狗收购了腾讯。", "2020年，腾讯被搜狗收购。"],
    ),
    ("张伟和李娜参加了会议。", ["李娜和张伟参加了会议。"], []),
    ("上海的人口比南京多。", ["上海人口比南京多。"], ["南京的人口比上海多。"]),
]

# As `VARIANTS`, with each claim in the other language.
TRANSLATED_VARIANTS = [
    (
        "The samples are stored at -20 degrees.",
        ["样品保存在零下20度。", "样品在-20度下保存。"],
        ["样品保存在20度。"],
    ),
    (
        "The team size went from 9 to 5.",
        ["团队人数从9人变为5人。"],
        ["团队人数从5人变为9人。"],
    ),
    (
        "价格从90元调整到50元。",
        ["The price went from 90 to 50 yuan."],
        ["The price went from 50 to 90 yuan."],
    ),
    (
        "Acme acquired Globex.",
        ["Acme收购了Globex。", "Globex被Acme收购。"],
        ["Globex收购了Acme。"],
    ),
    (
        "The company opened a factory in Poland.",
        ["公司在波兰开设了工厂。"],
        ["公司在巴西开设了工厂。"],
    ),
    (
        "公司在波兰开设了工厂。",
        ["The company opened a factory in Poland."],
        ["The company opened a factory in Brazil."],
    ),
    (
        "Zhang Wei leads the project.",
        ["该项目由张伟负责。"],
        ["该项目由张强负责。", "该项目由李娜负责。"],
    ),
    (
        "该项目由张伟负责。",
        ["Zhang Wei leads the project.", "Wei Zhang leads the project."],
        ["Zhang Qiang leads the project.", "Li Na leads the project."],
    ),
    (
        "陈晓东在杭州工作。",
        ["Chen Xiaodong works in Hangzhou."],
        ["Chen Xiaodong works in Suzhou."],
    ),
    ("American films influenced the Romanians.", ["美国电影影响了罗马尼亚人。"], []),
    ("Mexican food is popular in Poland.", ["墨西哥菜在波兰很受欢迎。"], []),
    ("Maria Lopez moved from China to Hong Kong.", ["玛丽亚·洛佩兹从中国搬到了香港。"], []),
]
