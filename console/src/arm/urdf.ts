import { bytes } from "../core/format";
import { t } from "../core/language";

const MAX_URDF_BYTES = 2_000_000; // the daemon's

/** The daemon checks the contents. Unlike `File.text`, a `FileReader` also reads Notepad's UTF-16. */
export async function readUrdf(file: File): Promise<string> {
  const values = { file: file.name, size: bytes(file.size), most: bytes(MAX_URDF_BYTES) };
  if (file.size > MAX_URDF_BYTES)
    throw new Error(
      t(
        "{file} has {size}, and a URDF may have {most}. Choose the .urdf file alone, with no meshes.",
        values,
      ),
    );
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsText(file);
  });
  const text = String(reader.result ?? "");
  if (!text.trim())
    throw new Error(
      t("{file} is empty, or could not be read. Choose the arm's URDF file.", values),
    );
  return text;
}
