import { Activity, FolderOpen, type LucideIcon, Settings } from "lucide-preact";
import type { FunctionComponent } from "preact";
import type { Status } from "../core/live";
import { Monitor } from "../monitor/Monitor";
import { System } from "../system/System";
import { lazy } from "../ui/Loaded";
import { t } from "./words";

/** `path` is the part of the address that follows the page's own name. */
export type PageProps = { status: Status; path: string[] };

type Page = {
  View: FunctionComponent<PageProps>;
  /** Its place in the navigation, if it has one. */
  tab?: { icon: LucideIcon; name: () => string };
};

const Projects = lazy(async () => (await import("../projects/Projects")).Projects);

export const HOME = "monitor";

/** By the first segment of the address. */
export const PAGES = new Map<string, Page>([
  [HOME, { View: Monitor, tab: { icon: Activity, name: () => t.monitor } }],
  ["projects", { View: Projects, tab: { icon: FolderOpen, name: () => t.projects } }],
  ["system", { View: System, tab: { icon: Settings, name: () => t.system } }],
]);
