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
import { type Tab, Tabs } from "../ui/Tabs";
import { Updates } from "../updates/Updates";
import { Capture } from "./Capture";
import { Devices } from "./Devices";
import { Guide } from "./Guide";
import { Logs } from "./Logs";
import { Voice } from "./Voice";
import "./system.css";

type Section = Tab & { View: FunctionComponent<PageProps> };

/** By the second segment of the address, in the order of the menu. */
const SECTIONS = new Map<string, Section>([
  ["devices", { icon: Cpu, name: () => t("Devices"), View: Devices }],
  ["calibration", { icon: Crosshair, name: () => t("Calibration"), View: Calibration }],
  ["cameras", { icon: Aperture, name: () => t("Camera settings"), View: CameraSettings }],
  ["firmware", { icon: Microchip, name: () => t("Gripper firmware"), View: Firmware }],
  ["capture", { icon: Camera, name: () => t("Capture settings"), View: Capture }],
  ["destinations", { icon: CloudUpload, name: () => t("Destinations"), View: Destinations }],
  ["settings", { icon: SlidersHorizontal, name: () => t("Settings"), View: Settings }],
  ["disk", { icon: HardDrive, name: () => t("Data disk"), View: DataDisk }],
  ["voice", { icon: Volume2, name: () => t("Voice"), View: Voice }],
  ["network", { icon: Wifi, name: () => t("Network"), View: Network }],
  ["paired", { icon: KeyRound, name: () => t("Paired devices"), View: PairedDevices }],
  ["setup", { icon: ListChecks, name: () => t("Setup"), View: SetupAgain }],
  ["updates", { icon: PackageCheck, name: () => t("Updates"), View: Updates }],
  ["guide", { icon: Lightbulb, name: () => t("Buttons and LEDs"), View: Guide }],
  ["doctor", { icon: Stethoscope, name: () => t("Doctor"), View: Doctor }],
  ["logs", { icon: ScrollText, name: () => t("Logs"), View: Logs }],
]);

export function System({ status, path: [current = "devices", ...path] }: PageProps) {
  const View = SECTIONS.get(current)?.View ?? Devices;
  return (
    <div class="page system">
      <Tabs tabs={SECTIONS} current={current} under={["system"]} />
      <div class="stack">
        <View status={status} path={path} />
      </div>
    </div>
  );
}
