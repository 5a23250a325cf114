import { Notice } from "../ui/Badge";
import { Switch } from "../ui/fields";
import type { Dataset } from "./dataset";
import { t } from "./words";

/** The two ways out when a wrist camera was recorded without a lens calibration of its own. */
export function LensChoice({ options, change }: Pick<Dataset, "options" | "change">) {
  return (
    <Notice tone="warn">
      <div class="stack way-out">
        <p>{t.noLens}</p>
        <Switch
          label={t.rawWrist}
          value={options.raw_wrist}
          onChange={(on) => change({ raw_wrist: on, reference_lens: false })}
        />
        <Switch
          label={t.referenceLens}
          hint={t.referenceLensHint}
          value={options.reference_lens}
          onChange={(on) => change({ reference_lens: on, raw_wrist: false })}
        />
      </div>
    </Notice>
  );
}
