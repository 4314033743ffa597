import { formatNumber } from "@/ui/format";
import { defineMessages, formatCount } from "@/ui/i18n";

type ItemType = "word" | "card";

export const t = defineMessages({
  en: {
    dueCount: (count: number, type: ItemType) => `${formatCount(count, type)} to review`,
    scope: "What to review",
    scopes: { "": "Words and cards", words: "Only words", cards: "Only cards" },
    reveal: "Show the answer",
    space: "Space",
    grades: ["Again", "Hard", "Good", "Easy"],
    gradePrompt: "How well did you remember it?",
    nothingDue: "Nothing is due",
    answeredCount: (count: number) => `You gave ${formatCount(count, "answer")}.`,
    nextDue: (interval: string, type: ItemType) => `The next ${type} is due in ${interval}.`,
    noScheduledWords:
      "Words and cards that you save while reading come back here, just before you would forget them.",
    continueReading: "Go on reading",
    viewProgress: "See my progress",
  },
  zh: {
    dueCount: (count, type) =>
      `${formatNumber(count)} ${type === "word" ? "个词" : "张卡片"}待复习`,
    scope: "复习范围",
    scopes: { "": "单词和卡片", words: "仅单词", cards: "仅卡片" },
    reveal: "显示答案",
    space: "空格",
    grades: ["忘记", "困难", "记得", "简单"],
    gradePrompt: "你记得怎么样？",
    nothingDue: "没有待复习的内容",
    answeredCount: (count) => `本次作答 ${formatNumber(count)} 次。`,
    nextDue: (interval, type) =>
      `下一${type === "word" ? "个词" : "张卡片"}将在 ${interval}后到期。`,
    noScheduledWords: "阅读时保存的单词和卡片，会在你快要忘记时回到这里。",
    continueReading: "继续阅读",
    viewProgress: "查看进度",
  },
});
