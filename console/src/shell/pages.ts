import { Activity, FolderOpen, Settings } from "lucide-preact";
import type { FunctionComponent } from "preact";
import { t } from "../core/language";
import type { PageProps } from "../core/live";
import { Monitor } from "../monitor/Monitor";
import { System } from "../system/System";
import { lazy } from "../ui/Loaded";
import type { Tab } from "../ui/Tabs";

type Page = Tab & { View: FunctionComponent<PageProps> };

const Projects = lazy(async () => (await import("../projects/Projects")).Projects);

/** A page with no tab. */
export const Setup = lazy(async () => (await import("../setup/Setup")).Setup);

export const HOME = "monitor";

/** By the first segment of the address. */
export const PAGES = new Map<string, Page>([
  [HOME, { View: Monitor, icon: Activity, name: () => t("Monitor") }],
  ["projects", { View: Projects, icon: FolderOpen, name: () => t("Projects") }],
  ["system", { View: System, icon: Settings, name: () => t("System") }],
]);
