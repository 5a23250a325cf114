import { Activity, FolderOpen, type LucideIcon, Settings } from "lucide-preact";
import type { FunctionComponent } from "preact";
import { t } from "../core/language";
import type { PageProps } from "../core/live";
import { Monitor } from "../monitor/Monitor";
import { System } from "../system/System";
import { lazy } from "../ui/Loaded";

type Page = {
  View: FunctionComponent<PageProps>;
  /** Its place in the navigation, if it has one. */
  tab?: { icon: LucideIcon; name: () => string };
};

const Projects = lazy(async () => (await import("../projects/Projects")).Projects);

export const HOME = "monitor";

/** By the first segment of the address. */
export const PAGES = new Map<string, Page>([
  [HOME, { View: Monitor, tab: { icon: Activity, name: () => t("Monitor") } }],
  ["projects", { View: Projects, tab: { icon: FolderOpen, name: () => t("Projects") } }],
  ["system", { View: System, tab: { icon: Settings, name: () => t("System") } }],
]);
