/** The kinds of destination, and the form of each. */

import { t } from "../core/language";
import type { Schema } from "../core/schema";

export type Destination = Schema<"AnyDestination-Output">;
export type Kind = Destination["kind"];

export const kindNames = (): Record<Kind, string> => ({
  folder: t("Mounted folder (USB disk, NFS)"),
  s3: t("S3-compatible storage"),
  ftps: "FTPS",
  ftp: t("FTP (not encrypted)"),
  huggingface: "Hugging Face Hub",
  modelscope: t("ModelScope"),
});

export const keyNames = () => ({
  mount_point: t("Mount point"),
  folder: t("Folder inside it"),
  endpoint: t("Address"),
  region: t("Region"),
  bucket: t("Bucket"),
  access_key: t("Access key"),
  secret_key: t("Secret key"),
  virtual_hosts: t("Bucket in the host name (Alibaba OSS)"),
  host: t("Host"),
  port: t("Port"),
  username: t("User name"),
  password: t("Password"),
  ca_certificate: t("Private authority's certificate (PEM)"),
  namespace: t("User or organisation"),
  token: t("Token"),
  private: t("Private repositories"),
});

export type Entry = {
  key: keyof ReturnType<typeof keyNames>;
  /** An optional one that is left blank takes the daemon's default. */
  is: "required" | "optional" | "secret" | "pem" | "on" | "off";
  example?: string;
};

const FOLDER: Entry = { key: "folder", is: "optional" };
const FTP: Entry[] = [
  { key: "host", is: "required", example: "nas.lab.example" },
  { key: "port", is: "optional", example: "21" },
  { key: "username", is: "required" },
  { key: "password", is: "secret" },
  FOLDER,
];
const hub = (address: string): Entry[] => [
  { key: "namespace", is: "required" },
  { key: "token", is: "secret" },
  { key: "endpoint", is: "optional", example: address },
  { key: "private", is: "on" },
];

export const FORMS: Record<Kind, Entry[]> = {
  folder: [{ key: "mount_point", is: "required", example: "/media/usb" }, FOLDER],
  s3: [
    { key: "endpoint", is: "required", example: "https://s3.lab.example" },
    { key: "region", is: "optional", example: "us-east-1" },
    { key: "bucket", is: "required" },
    FOLDER,
    { key: "access_key", is: "secret" },
    { key: "secret_key", is: "secret" },
    { key: "virtual_hosts", is: "off" },
  ],
  ftps: [...FTP, { key: "ca_certificate", is: "pem" }],
  ftp: FTP,
  huggingface: hub("https://huggingface.co"),
  modelscope: hub("https://modelscope.cn"),
};

export function addressOf(to: Destination): string {
  if ("namespace" in to) return `${to.endpoint}/${to.namespace}`;
  if (to.kind === "s3") return `${to.endpoint}/${to.bucket}/${to.folder}`;
  if (to.kind === "folder") return `${to.mount_point.replace(/\/$/, "")}/${to.folder}`;
  return `${to.username}@${to.host}:${to.port}/${to.folder}`;
}
