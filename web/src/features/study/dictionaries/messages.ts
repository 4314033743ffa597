import { formatNumber } from "@/ui/format";
import { defineMessages, formatCount } from "@/ui/i18n";

export const t = defineMessages({
  en: {
    text: "Every reader sees these in the word panel. Their own meanings are kept apart.",
    import: "Import a dictionary",
    importText:
      "A CSV or text file of up to 256 MiB, with a column of English words and one of meanings. ECDICT's works as it is. It replaces a dictionary of the same name.",
    file: "File",
    name: "Name",
    importAction: "Import",
    preview: "The file starts with:",
    undo: (name: string) => `Undo the import of ${name}`,
    undoText: "The dictionary that this import replaced takes its place again.",
    undoAction: "Undo the import",
    importInProgress: "A large dictionary takes a minute or so. Keep this page open.",
    entryCount: (count: number) => formatCount(count, "entry", "entries"),
    skipped: (count: number) => `${formatCount(count, "row")} without a word or a meaning skipped`,
    imported: (count: number) => `Imported ${formatCount(count, "entry", "entries")}.`,
    ecdictTitle: "Chinese meanings",
    ecdictText:
      "ECDICT is a free English–Chinese dictionary. Download ecdict.csv from its repository, and import that file here as it is.",
    builtIn: "Built in",
    wordnet: "English definitions. WordNet 3.0 © 2006 Princeton University.",
    delete: (name: string) => `Delete ${name}`,
    deleteTitle: (name: string) => `Delete “${name}”?`,
    deleteText: "Its entries leave every word panel. Readers' own meanings stay.",
  },
  zh: {
    text: "所有读者都能在查词面板看到这些词典。个人释义与词典分开保存。",
    import: "导入词典",
    importText:
      "CSV 或文本文件，最大 256 MiB，需有英文单词和释义两列。ECDICT 的文件可直接导入。同名词典会被替换。",
    file: "文件",
    name: "名称",
    importAction: "导入",
    preview: "文件开头如下：",
    undo: (name) => `撤销 ${name} 的导入`,
    undoText: "将恢复被这次导入替换的词典。",
    undoAction: "撤销导入",
    importInProgress: "大型词典约需一分钟，请勿关闭页面。",
    entryCount: (count) => `${formatNumber(count)} 个词条`,
    skipped: (count) => `已跳过 ${formatNumber(count)} 行（缺少单词或释义）`,
    imported: (count) => `已导入 ${formatNumber(count)} 个词条。`,
    ecdictTitle: "中文释义",
    ecdictText: "ECDICT 是免费的英汉词典。从它的代码仓库下载 ecdict.csv，直接在这里导入即可。",
    builtIn: "内置",
    wordnet: "英文释义。WordNet 3.0 © 2006 Princeton University。",
    delete: (name) => `删除 ${name}`,
    deleteTitle: (name) => `删除“${name}”？`,
    deleteText: "查词面板将不再显示它的词条。读者的个人释义会保留。",
  },
});
