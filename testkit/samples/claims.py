"""Model-labelled claims for the support check. Every text is in English, then in Chinese."""

from typing import NamedTuple


class Topic(NamedTuple):
    passage: tuple[str, str]
    # Each claim is (kind, English, Chinese). Only the kind "supported" follows from the passage.
    claims: list[tuple[str, str, str]]


TOPICS = [
    Topic(
        (
            "A colony has one queen, who lays up to 2,000 eggs a day. Worker "
            "bees live for six weeks "
            "in summer. Drones do not collect nectar, and are expelled from the hive in autumn.",
            "一个蜂群只有一只蜂王，每天最多产卵2000枚。工蜂在夏季的寿命为六周。"
            "雄蜂不采集花蜜，到了秋天会被赶出蜂巢。",
        ),
        [
            ("supported", "In summer, a worker bee lives for 6 weeks.", "夏季工蜂的寿命是6周。"),
            ("supported", "The queen can lay 2000 eggs a day.", "蜂王每天最多可以产两千枚卵。"),
            (
                "supported",
                "Drones are driven out of the hive in autumn.",
                "秋天，雄蜂会被赶出蜂巢。",
            ),
            ("number", "Worker bees live for nine weeks in summer.", "工蜂在夏季的寿命为九周。"),
            ("negation", "Drones collect nectar.", "雄蜂采集花蜜。"),
            (
                "invented",
                "Worker bees find flowers by their magnetic sense.",
                "工蜂依靠地磁感应寻找花朵。",
            ),
        ],
    ),
    Topic(
        (
            "Revenue rose by 12% to 3.5 million euros in 2023. The company "
            "opened a factory in Poland "
            "on 14 March 2024. It employs 480 people.",
            "2023年，公司收入增长12%，达到350万欧元。2024年3月14日，公司在波兰开设了一家工厂。"
            "公司现有员工480人。",
        ),
        [
            (
                "supported",
                "In 2023, revenue was 3.5 million euros.",
                "公司2023年的收入为350万欧元。",
            ),
            (
                "supported",
                "The factory in Poland opened in March 2024.",
                "波兰的工厂于2024年3月开设。",
            ),
            ("supported", "The company has 480 employees.", "该公司有480名员工。"),
            (
                "date",
                "The company opened a factory in Poland on 14 May 2024.",
                "2024年5月14日，公司在波兰开设了一家工厂。",
            ),
            ("opposite", "Revenue fell by 12% in 2023.", "2023年，公司收入下降12%。"),
            ("name", "The company opened a factory in Brazil.", "公司在巴西开设了一家工厂。"),
        ],
    ),
    Topic(
        (
            "The final exam is held in room B204 and lasts 90 minutes. Students "
            "may bring one page of "
            "handwritten notes. Calculators are not allowed. Late homework loses 10% a day.",
            "期末考试在B204教室举行，时长90分钟。学生可以携带一页手写笔记。不允许使用计算器。"
            "迟交的作业每天扣10%的分数。",
        ),
        [
            ("supported", "The final exam lasts 90 minutes.", "期末考试的时长是90分钟。"),
            ("supported", "You can bring a page of handwritten notes.", "你可以带一页手写的笔记。"),
            ("supported", "Calculators are not allowed in the exam.", "考试不允许使用计算器。"),
            ("negation", "Calculators are allowed.", "允许使用计算器。"),
            ("number", "The final exam lasts 10 minutes.", "期末考试时长10分钟。"),
            (
                "invented",
                "Students who fail the exam can retake it next term.",
                "考试不及格的学生可以在下学期补考。",
            ),
        ],
    ),
    Topic(
        (
            "Penicillin was discovered by Alexander Fleming in 1928. It "
            "kills bacteria by preventing "
            "them from building cell walls. It has no effect on viruses.",
            "青霉素由亚历山大·弗莱明于1928年发现。它通过阻止细菌合成细胞壁来杀死细菌。它对病毒没有作用。",
        ),
        [
            (
                "supported",
                "Alexander Fleming discovered penicillin in 1928.",
                "弗莱明在1928年发现了青霉素。",
            ),
            (
                "supported",
                "Penicillin prevents bacteria from building their cell walls.",
                "青霉素能阻止细菌合成细胞壁。",
            ),
            ("supported", "Penicillin has no effect on viruses.", "青霉素对病毒无效。"),
            (
                "name",
                "Penicillin was discovered by Louis Pasteur in 1928.",
                "青霉素由路易·巴斯德于1928年发现。",
            ),
            (
                "invented",
                "Penicillin often causes allergic reactions in children.",
                "青霉素常常引起儿童的过敏反应。",
            ),
            (
                "invented",
                "Fleming received the Nobel Prize for penicillin.",
                "弗莱明因青霉素获得了诺贝尔奖。",
            ),
        ],
    ),
    Topic(
        (
            "TCP retransmits lost packets, so data arrives complete and in order. UDP has lower "
            "latency, and is therefore used for video calls.",
            "TCP会重传丢失的数据包，因此数据能够完整、有序地到达。UDP的延迟更低，所以被用于视频通话。",
        ),
        [
            (
                "supported",
                "Video calls use UDP because of its lower latency.",
                "由于延迟更低，视频通话使用UDP。",
            ),
            ("supported", "Lost packets are retransmitted by TCP.", "丢失的数据包会由TCP重传。"),
            ("supported", "With TCP, data arrives in order.", "使用TCP时，数据会有序到达。"),
            ("opposite", "UDP has higher latency.", "UDP的延迟更高。"),
            ("name", "QUIC retransmits lost packets.", "QUIC会重传丢失的数据包。"),
            (
                "invented",
                "TCP encrypts every packet with a session key.",
                "TCP用会话密钥加密每个数据包。",
            ),
        ],
    ),
    Topic(
        (
            "The tenant pays the rent on the first day of each month. The "
            "landlord is responsible for "
            "repairs to the heating. Either party can end the lease with 60 days' written notice.",
            "租客应于每月第一天支付租金。房东负责暖气的维修。任何一方提前60天书面通知即可解除租约。",
        ),
        [
            (
                "supported",
                "Heating repairs are the landlord's responsibility.",
                "暖气维修由房东负责。",
            ),
            (
                "supported",
                "Ending the lease takes 60 days' written notice.",
                "解除租约需要提前60天书面通知。",
            ),
            ("supported", "Rent is due on the first day of the month.", "租金在每月第一天支付。"),
            (
                "role",
                "The tenant is responsible for repairs to the heating.",
                "租客负责暖气的维修。",
            ),
            (
                "number",
                "Either party can end the lease with 30 days' notice.",
                "任何一方提前30天通知即可解除租约。",
            ),
            ("invented", "The tenant may keep a cat or a small dog.", "租客可以养猫或小型犬。"),
        ],
    ),
    Topic(
        (
            "Glaciers form where more snow falls in winter than melts in summer. Over decades, the "
            "weight of new snow compresses the old layers into ice. The ice then flows slowly "
            "downhill and carves U-shaped valleys.",
            "在冬季降雪量超过夏季融化量的地方，会形成冰川。经过数十年，新雪的重量把旧的雪层压成冰。"
            "随后冰缓慢地向下流动，侵蚀出U形山谷。",
        ),
        [
            (
                "supported",
                "Old layers of snow are compressed into ice by the weight of new snow.",
                "旧雪层在新雪的重量下被压成了冰。",
            ),
            (
                "supported",
                "Flowing glaciers carve U-shaped valleys.",
                "流动的冰川会侵蚀出U形山谷。",
            ),
            (
                "supported",
                "A glacier forms when winter snowfall exceeds summer melting.",
                "当冬季降雪多于夏季融化时，冰川就会形成。",
            ),
            (
                "invented",
                "Glaciers hold most of the world's fresh water.",
                "冰川储存了世界上大部分的淡水。",
            ),
            ("invented", "Melting glaciers raise the sea level.", "冰川融化会使海平面上升。"),
            ("opposite", "The ice flows quickly downhill.", "冰快速地向下流动。"),
        ],
    ),
    Topic(
        (
            "The trial enrolled 1,250 adults with high blood pressure. After "
            "twelve weeks, the drug "
            "had lowered systolic pressure by 8.4 mmHg. The most common side effect was headache.",
            "该试验纳入了1250名患有高血压的成年人。十二周后，该药物使收缩压降低了8.4 mmHg。"
            "最常见的副作用是头痛。",
        ),
        [
            ("supported", "Headache was the most frequent side effect.", "头痛是最常见的副作用。"),
            (
                "supported",
                "The drug lowered systolic pressure by 8.4 mmHg in 12 weeks.",
                "该药物在12周后使收缩压降低8.4 mmHg。",
            ),
            ("supported", "1250 adults took part in the trial.", "共有1250名成年人参加了该试验。"),
            (
                "number",
                "The drug lowered systolic pressure by 4.8 mmHg.",
                "该药物使收缩压降低了4.8 mmHg。",
            ),
            ("term", "The most common side effect was nausea.", "最常见的副作用是恶心。"),
            ("invented", "The drug is safe during pregnancy.", "该药物在怀孕期间使用是安全的。"),
        ],
    ),
]
