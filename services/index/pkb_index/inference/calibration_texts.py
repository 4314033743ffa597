"""Representative passages and queries: one set calibrates int8, and another validates it."""

_PASSAGES = (
    "Gradient descent moves the parameters a small step against the slope of the loss. If the "
    "learning rate is too large the iterates overshoot and diverge; if it is too small, training "
    "crawls. Momentum averages recent steps, which damps oscillation in narrow valleys.",
    "第三章 细胞的能量供应\n线粒体是有氧呼吸的主要场所。葡萄糖先在细胞质基质中分解为丙酮酸，"
    "再进入线粒体被彻底氧化，生成二氧化碳和水，同时合成大量ATP。缺氧时，肌细胞则产生乳酸。",
    "The tenant shall pay a deposit of $1,850 no later than 14 March 2024. Either party may end "
    "this lease with sixty (60) days' written notice, subject to clause 7.2(b) below.",
    "姓名: 王晓梅 | 学号: 20231187 | 课程: CS-204 | 平时: 88 | 期末: 91.5\n"
    "姓名: 李建国 | 学号: 20230452 | 课程: MATH-110 | 平时: 72 | 期末: 缺考",
    "def merge(left, right):\n    out = []\n    while left and right:\n"
    "        out.append((left if left[0] <= right[0] else right).pop(0))\n"
    "    return out + left + right  # O(n log n) overall",
    "唐代长安实行坊市制，居民区与商业区分开，入夜即闭坊门。到了北宋，汴京临街开店，夜市通宵不绝，"
    "纸币“交子”也在四川出现。史家多认为，这一变化与人口南移、漕运发达有关。",
    "Patients given 40 mg daily (n = 312) had lower LDL cholesterol at week 12 than those on "
    "placebo (mean difference -1.1 mmol/L, 95% CI -1.3 to -0.9; p < 0.001). Muscle pain was the "
    "most frequent adverse event, and IL-6 expression was unchanged.",
    "会议纪要：本周五前完成 GPU 集群迁移；张工负责 Slurm 配置，预算 12.6 万元待财务处审批。",
    "Region | Q1 | Q2 | Change\nNorth | 14,207 | 15,880 | +11.8%\nSouth | 9,341 | 8,902 | -4.7%",
    "设函数 f(x) 在闭区间 [a, b] 上连续，在 (a, b) 内可导，"
    "则存在 ξ 使 f(b) − f(a) = f′(ξ)(b − a)。",
    "She waited by the harbour until the last ferry had gone. “He isn't coming,” said the old "
    "man, folding his nets, but she only pulled her coat tighter and watched the water darken.",
    '{"order": 5521, "items": [{"sku": "A-77", "qty": 2}], "url": "https://example.org/o/5521"}',
    "一只橘猫趴在窗台上晒太阳，旁边摆着两盆绿萝和一杯咖啡。",
    "Die Prüfung findet am Montag statt. L'examen aura lieu lundi. 試験は月曜日に行われます。",
    "[12] R. Okafor and M. Lindqvist, Coastal erosion since 1950, vol. 8, pp. 114–131, 2019.",
    "劳动者连续工作一年以上的，可以申请带薪休假。请提前三个工作日填写申请表，交所在部门负责人签字；"
    "未经批准擅自离岗的，按旷工处理。本办法自发布之日起施行，由人事处负责解释。",
)
_QUERIES = (
    "why does training diverge",
    "有氧呼吸在哪里进行？",
    "When is the deposit due?",
    "CS-204",
    "橘猫",
    "宋朝的商业为什么繁荣",
    "statin side effects",
    "Summary",
)
# The concatenated texts cover positions and attention spans that the short ones do not.
CALIBRATION_TEXTS = (*_PASSAGES, *_QUERIES, *("\n".join(_PASSAGES[n::4]) for n in range(4)))
# Each query with the first passages, some of which answer it, and each other text with one query.
CALIBRATION_PAIRS = (
    *((query, passage) for query in _QUERIES[:3] for passage in _PASSAGES[:3]),
    *((_QUERIES[n % len(_QUERIES)], text) for n, text in enumerate(CALIBRATION_TEXTS)),
)

_HELD_OUT_TEXTS = (
    "Glaciers carve U-shaped valleys because ice, unlike a river, grinds the sides as well as the "
    "floor. When it melts, it leaves ridges of rubble called moraines.",
    "中央银行提高存款准备金率，商业银行可贷资金随之减少，市场利率上升，从而抑制投资和通货膨胀。",
    "Item | Stock | Price\nBeaker 250 ml | 46 | 3.20\nPipette tips | 1,200 | 0.04",
    "SELECT name FROM students WHERE grade >= 90 ORDER BY name;",
    "红烧肉要先焯水，再用冰糖炒色，加生抽和 500 ml 热水，小火炖一小时。",
    "How do vaccines train the immune system?",
    "图书馆周末几点关门",
    "entropy",
)
VALIDATION_TEXTS = [*_HELD_OUT_TEXTS, "\n".join(_HELD_OUT_TEXTS)]
VALIDATION_PAIRS = [
    (query, text)
    for query in ("What is a moraine?", "红烧肉要炖多久")
    for text in _HELD_OUT_TEXTS[:5:2]
]
