import { defineMessages } from "./i18n";

/** Messages that all features share. */
export const uiMessages = defineMessages({
  en: {
    cancel: "Cancel",
    close: "Close",
    copy: "Copy",
    copied: "Copied",
    copyFailed: "This browser refused to copy. Select the text and copy it yourself.",
    delete: "Delete",
    save: "Save",
    done: "Done",
    retry: "Try again",
    loading: "Loading…",
    loadFailed: "This could not be loaded",
    previousPage: "Previous page",
    nextPage: "Next page",
    range: (first: string, last: string, total: string) => `${first}–${last} of ${total}`,
  },
  zh: {
    cancel: "取消",
    close: "关闭",
    copy: "复制",
    copied: "已复制",
    copyFailed: "浏览器拒绝了复制，请手动选中文字后复制。",
    delete: "删除",
    save: "保存",
    done: "完成",
    retry: "重试",
    loading: "加载中…",
    loadFailed: "加载失败",
    previousPage: "上一页",
    nextPage: "下一页",
    range: (first, last, total) => `第 ${first}–${last} 条，共 ${total} 条`,
  },
});
