import {
  Aperture,
  Camera,
  CloudUpload,
  Cpu,
  Crosshair,
  HardDrive,
  KeyRound,
  Lightbulb,
  ListChecks,
  Microchip,
  PackageCheck,
  ScrollText,
  SlidersHorizontal,
  Stethoscope,
  Volume2,
  Wifi,
} from "lucide-preact";
import type { FunctionComponent } from "preact";
import { Calibration } from "../calibration/Calibration";
import { CameraSettings } from "../cameras/CameraSettings";
import { t } from "../core/language";
import type { PageProps } from "../core/live";
import { Doctor } from "../doctor/Doctor";
import { Firmware } from "../firmware/Firmware";
import { Network } from "../network/Network";
import { PairedDevices } from "../pairing/PairedDevices";
import { DataDisk } from "../settings/DataDisk";
import { Settings } from "../settings/Settings";
import { SetupAgain } from "../setup/Unfinished";
import { Destinations } from "../transfers/Destinations";
import type { Tab } from "../ui/Tabs";
import { Updates } from "../updates/Updates";
import { Capture } from "./Capture";
import { Devices } from "./Devices";
import { Guide } from "./Guide";
import { Logs } from "./Logs";
import { type Group, Menu } from "./Menu";
import { Voice } from "./Voice";
import "./system.css";

type Section = Tab & { View: FunctionComponent<PageProps> };

/** In the order of the menu. A section's key is the second segment of its address. */
const GROUPS: Group<Section>[] = [
  {
    name: () => t.inContext("group of sections", "Rig"),
    tabs: new Map<string, Section>([
      ["devices", { icon: Cpu, name: () => t("Devices"), View: Devices }],
      ["calibration", { icon: Crosshair, name: () => t("Calibration"), View: Calibration }],
      ["cameras", { icon: Aperture, name: () => t("Camera settings"), View: CameraSettings }],
      ["firmware", { icon: Microchip, name: () => t("Gripper firmware"), View: Firmware }],
      ["capture", { icon: Camera, name: () => t("Capture settings"), View: Capture }],
      ["voice", { icon: Volume2, name: () => t("Voice"), View: Voice }],
    ]),
  },
  {
    name: () => t("Backpack"),
    tabs: new Map<string, Section>([
      ["settings", { icon: SlidersHorizontal, name: () => t("Settings"), View: Settings }],
      ["network", { icon: Wifi, name: () => t("Network"), View: Network }],
      ["disk", { icon: HardDrive, name: () => t("Data disk"), View: DataDisk }],
      ["destinations", { icon: CloudUpload, name: () => t("Destinations"), View: Destinations }],
      ["paired", { icon: KeyRound, name: () => t("Paired devices"), View: PairedDevices }],
      ["updates", { icon: PackageCheck, name: () => t("Updates"), View: Updates }],
    ]),
  },
  {
    name: () => t("Help"),
    tabs: new Map<string, Section>([
      ["guide", { icon: Lightbulb, name: () => t("Buttons and LEDs"), View: Guide }],
      ["doctor", { icon: Stethoscope, name: () => t("Doctor"), View: Doctor }],
      ["logs", { icon: ScrollText, name: () => t("Logs"), View: Logs }],
      ["setup", { icon: ListChecks, name: () => t("Setup"), View: SetupAgain }],
    ]),
  },
];
const SECTIONS = new Map(GROUPS.flatMap((group) => [...group.tabs]));

export function System({ status, path: [current = "devices", ...path] }: PageProps) {
  const View = SECTIONS.get(current)?.View ?? Devices;
  return (
    <div class="page system">
      <Menu groups={GROUPS} current={SECTIONS.has(current) ? current : "devices"} />
      <div class="stack">
        <View status={status} path={path} />
      </div>
    </div>
  );
}
