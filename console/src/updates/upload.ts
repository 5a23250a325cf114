/** Sending a bundle. It goes on while other pages are looked at. */

import { signal } from "@preact/signals";
import { ApiError, apiUrl, type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";

const HEAD_BYTES = 4096;

export type Offer = Schema<"Offer"> & { file: File };

export const upload = signal<{ version: string; share: number; cancel: () => void } | undefined>();
/** Why the last file was refused, or did not arrive. */
export const uploadProblem = signal<Problem | undefined>();

/** The daemon judges a bundle by its first bytes, so a wrong file is refused before it is sent. */
export async function check(file: File): Promise<Offer | undefined> {
  uploadProblem.value = undefined;
  try {
    const offer = await send<Schema<"Offer">>("POST", "/update/check", file.slice(0, HEAD_BYTES));
    if (offer.size_bytes === file.size) return { ...offer, file };
    throw new Error(
      t("The bundle of version {version} is incomplete or damaged. Copy it again.", {
        version: offer.version,
      }),
    );
  } catch (error) {
    uploadProblem.value = problemOf(error);
  }
}

/** Resolves once the daemon has it all, or has refused it. */
export async function install({ file, version }: Offer): Promise<void> {
  const request = new XMLHttpRequest();
  let isCancelled = false;
  function cancel() {
    isCancelled = true;
    request.abort();
  }
  upload.value = { version, share: 0, cancel };
  request.upload.onprogress = ({ loaded }) => {
    upload.value = { version, share: loaded / file.size, cancel };
  };
  try {
    await send("PUT", "/update/bundle", file, request);
  } catch (error) {
    if (!isCancelled) uploadProblem.value = problemOf(error);
  }
  upload.value = undefined;
}

/** Unlike `fetch`, this tells how much is sent. */
function send<T>(method: string, path: string, body: Blob, request = new XMLHttpRequest()) {
  return new Promise<T>((resolve, reject) => {
    request.open(method, apiUrl(path));
    request.setRequestHeader("Accept-Language", "*");
    request.responseType = "json";
    request.onloadend = () => {
      if (request.status === 200) resolve(request.response);
      else if (request.response?.code) reject(new ApiError(request.response));
      else reject(new Error(t("The upload was cut short, and nothing was changed. Try again.")));
    };
    request.send(body);
  });
}
