import { formatNumber } from "@/ui/format";
import { defineMessages } from "@/ui/i18n";

/** Messages that the reader, review and vocabulary pages share. */
export const wordMessages = defineMessages({
  en: {
    statuses: { learning: "Learning", known: "Known", ignored: "Ignored" },
    new: "New",
    meaning: "My meaning",
    speak: "Say it aloud",
    dictionary: "Dictionary",
    noEntry: "The dictionaries have nothing on this. You can still save it with your own meaning.",
    baseFormOf: (word: string) => `base form of “${word}”`,
    partsOfSpeech: {
      noun: "noun",
      verb: "verb",
      adjective: "adjective",
      adverb: "adverb",
      article: "article",
      pronoun: "pronoun",
      determiner: "determiner",
      preposition: "preposition",
      conjunction: "conjunction",
      particle: "particle",
      interjection: "interjection",
      contraction: "contraction",
      auxiliary: "auxiliary verb",
    } as Record<string, string>,
    moreSenses: (count: number) => `${formatNumber(count)} more`,
    frequencyListTitle: "Mark the commonest words as known",
    frequencyListText:
      "Choose the last row whose examples you know. Words that you saved yourself stay as they are, and you can change this at any time.",
    frequencyLevel: (count: number): string =>
      count ? `The commonest ${formatNumber(count)}` : "None",
    frequencyListSaved: (count: number): string =>
      count
        ? `The commonest ${formatNumber(count)} words are known.`
        : "The commonest words are new again.",
  },
  zh: {
    statuses: { learning: "学习中", known: "已认识", ignored: "已忽略" },
    new: "生词",
    meaning: "我的释义",
    speak: "朗读",
    dictionary: "词典",
    noEntry: "词典里没有这个词条。你仍然可以写下自己的释义并保存。",
    baseFormOf: (word) => `“${word}”的原形`,
    partsOfSpeech: {
      noun: "名词",
      verb: "动词",
      adjective: "形容词",
      adverb: "副词",
      article: "冠词",
      pronoun: "代词",
      determiner: "限定词",
      preposition: "介词",
      conjunction: "连词",
      particle: "小品词",
      interjection: "感叹词",
      contraction: "缩略形式",
      auxiliary: "助动词",
    },
    moreSenses: (count) => `还有 ${formatNumber(count)} 条`,
    frequencyListTitle: "把常用词标为已认识",
    frequencyListText: "选择例词你都认识的最后一档。你自己保存过的单词不受影响，之后可以随时调整。",
    frequencyLevel: (count) => (count ? `最常用的 ${formatNumber(count)} 个` : "不标记"),
    frequencyListSaved: (count) =>
      count ? `已把最常用的 ${formatNumber(count)} 个词标为已认识。` : "已取消常用词的标记。",
  },
});
