/** The kinds of destination, and the form of each. */

import { words } from "../core/language";
import type { Schema } from "../core/schema";

export type Destination = Schema<"AnyDestination-Output">;
export type Kind = Destination["kind"];

export const KIND_NAMES = words<Record<Kind, string>>({
  folder: ["Mounted folder (USB disk, NFS)", "挂载目录（U 盘、NFS）"],
  s3: ["S3-compatible storage", "S3 兼容存储"],
  ftps: ["FTPS", "FTPS"],
  ftp: ["FTP (not encrypted)", "FTP（不加密）"],
  huggingface: ["Hugging Face Hub", "Hugging Face Hub"],
  modelscope: ["ModelScope", "魔搭 ModelScope"],
});

export const KEY_NAMES = words({
  mount_point: ["Mount point", "挂载点"],
  folder: ["Folder inside it", "子目录"],
  endpoint: ["Address", "服务地址"],
  region: ["Region", "区域"],
  bucket: ["Bucket", "存储桶"],
  access_key: ["Access key", "Access Key"],
  secret_key: ["Secret key", "Secret Key"],
  virtual_hosts: ["Bucket in the host name (Alibaba OSS)", "虚拟主机方式访问（阿里云 OSS）"],
  host: ["Host", "主机"],
  port: ["Port", "端口"],
  username: ["User name", "用户名"],
  password: ["Password", "密码"],
  ca_certificate: ["Private authority's certificate (PEM)", "私有 CA 证书（PEM）"],
  namespace: ["User or organisation", "用户或组织"],
  token: ["Token", "访问令牌"],
  private: ["Private repositories", "私有仓库"],
});

export type Entry = {
  key: keyof typeof KEY_NAMES;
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
