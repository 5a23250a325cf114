import { words } from "../core/language";

export const t = words({
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  page: ["Page", "页码"],
  previousPage: ["Previous page", "上一页"],
  nextPage: ["Next page", "下一页"],
  loading: ["Loading…", "加载中…"],
  retry: ["Try again", "重试"],
});
