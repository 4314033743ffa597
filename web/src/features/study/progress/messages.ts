import { formatNumber } from "@/ui/format";
import { defineMessages, formatCount } from "@/ui/i18n";

export const t = defineMessages({
  en: {
    timeZoneNote: (zone: string) => `Days are counted in your time zone, ${zone}.`,
    totals: {
      streak: "Days in a row",
      wordsRead: "Words read",
      known: "Words known",
      learning: "Learning",
      due: "Due today",
      reviews: "Reviews",
    },
    review: "Review now",
    metric: "Show",
    period: "Period",
    periods: { "7": "Last 7 days", "30": "Last 30 days", "90": "Last 90 days" },
    valueFormatters: {
      wordsRead: (count: number) => `${formatCount(count, "word")} read`,
      reviews: (count: number) => formatCount(count, "review"),
      known: (count: number) => `${formatCount(count, "word")} known`,
    },
  },
  zh: {
    timeZoneNote: (zone) => `按你所在的时区（${zone}）计算日期。`,
    totals: {
      streak: "连续学习天数",
      wordsRead: "已读词数",
      known: "已认识",
      learning: "学习中",
      due: "今日待复习",
      reviews: "复习次数",
    },
    review: "去复习",
    metric: "显示",
    period: "时间范围",
    periods: { "7": "最近 7 天", "30": "最近 30 天", "90": "最近 90 天" },
    valueFormatters: {
      wordsRead: (count) => `阅读 ${formatNumber(count)} 词`,
      reviews: (count) => `复习 ${formatNumber(count)} 次`,
      known: (count) => `认识 ${formatNumber(count)} 词`,
    },
  },
});
