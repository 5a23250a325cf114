import { t } from "../core/language";
import { Notice } from "../ui/Badge";
import { FileButton } from "../ui/FileButton";
import { Switch } from "../ui/fields";
import { toastError } from "../ui/toasts";
import type { Options, OptionsProps } from "./options";

const ANY_SENSOR = "*";
const MAX_FILE_BYTES = 1_000_000; // what a request may hold

/** By the files' names, each a sensor's serial number or slot. The daemon checks the contents. */
async function readRecipes(files: File[]): Promise<Options["recipes"]> {
  const entries = files.map(async (file) => {
    try {
      return [
        file.name.replace(/\.json$/i, ""),
        JSON.parse(await file.slice(0, MAX_FILE_BYTES).text()),
      ];
    } catch {
      throw new Error(t("{file} is not a recipe in JSON.", { file: file.name }));
    }
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** The two ways out when a sensor was recorded without a tactile recipe. */
export function RecipeChoice({ options: { recipes, raw_tactile }, change }: OptionsProps) {
  const { [ANY_SENSOR]: forAll, ...named } = recipes;
  const [first, second] = Object.values(named);

  const supply = (...files: File[]) =>
    readRecipes(files).then((read) => change({ recipes: read, raw_tactile: false }), toastError);

  return (
    <Notice tone="warn">
      <div class="stack remedy">
        <p>
          {t(
            "Some tactile sensors were recorded without a recipe. Supply one now, or export raw images. The dataset records which you did.",
          )}
        </p>
        <div class="row">
          <FileButton accept=".json" multiple onChoose={supply}>
            {t("Choose recipe files")}
          </FileButton>
          <small>
            {Object.keys(named).join(", ") || t("One for each sensor, named SERIAL.json")}
          </small>
        </div>
        {first && !second && (
          <Switch
            label={t("Use this recipe for every sensor that has none")}
            value={Boolean(forAll)}
            onChange={(on) => change({ recipes: on ? { ...named, [ANY_SENSOR]: first } : named })}
          />
        )}
        <Switch
          label={t("Export raw tactile images")}
          value={raw_tactile}
          onChange={(on) => change({ raw_tactile: on, recipes: {}, rectify_tactile: false })}
        />
      </div>
    </Notice>
  );
}
