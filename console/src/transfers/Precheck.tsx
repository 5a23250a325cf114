import { useState } from "preact/hooks";
import { FLAG_NAMES, PHRASES } from "../catalog/episodeWords";
import { cutTitle, spanText, UsedBadge } from "../catalog/usage";
import type { Problem } from "../core/api";
import { clock } from "../core/format";
import { Explained } from "../problems/Explained";
import { explain, forConsole, phraseOr } from "../problems/explain";
import { Badge, Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Switch } from "../ui/fields";
import { PAGE_ITEMS, Pager } from "../ui/Pager";
import { including, Tick } from "../ui/Tick";
import type { Check, Dataset } from "./dataset";
import { LensChoice } from "./LensChoice";
import { RecipeChoice } from "./RecipeChoice";
import { FINDINGS, t } from "./words";

const RECIPE_CODES = ["missing_tactile_recipe", "wrong_tactile_recipe"];

const lacksRecipe = ({ blockers }: Check) =>
  blockers.some(({ code }) => RECIPE_CODES.includes(code));
const lacksLens = ({ blockers }: Check) =>
  blockers.some(({ code }) => code === "missing_lens_calibration");
const trouble = ({ blockers, notices }: Check) => (blockers.length ? 2 : Math.sign(notices.length));
const nameOf = (finding: Problem) =>
  phraseOr({ ...FLAG_NAMES, ...FINDINGS }, finding.code, explain(finding).text);

type Props = { dataset: Dataset; showTasks?: boolean };

/** What will be taken in, left out or refused, with the ways out. Trouble comes first. */
export function Precheck({ dataset, showTasks }: Props) {
  const { options, change, precheck, included, blocked, misfits } = dataset;
  const [offset, setOffset] = useState(0);
  const checks = [...(precheck.value?.episodes ?? [])].sort((a, b) => trouble(b) - trouble(a));
  const seconds = included.reduce(
    (sum, check) => sum + (check.usage?.used_s ?? check.duration_s),
    0,
  );
  const tookWayOut = options.raw_tactile || Object.keys(options.recipes).length > 0;
  return (
    <section class="precheck stack" aria-label={t.precheck} aria-busy={!precheck.fresh}>
      <header class="row spread">
        <h3>{t.precheck}</h3>
        {precheck.fresh ? (
          <Lamp tone={dataset.canStart ? "good" : "bad"}>
            {t.included(included.length, checks.length)} · {clock(seconds)}
          </Lamp>
        ) : (
          !precheck.error && <Lamp tone="info">{t.checking}</Lamp>
        )}
      </header>
      {precheck.error && (
        <Notice tone="bad">
          <Explained {...explain(precheck.error)} />
          <Button onClick={precheck.reload}>{t.checkAgain}</Button>
        </Notice>
      )}
      {misfits.map((finding) => (
        <Notice key={finding.message} tone="bad">
          <Explained {...explain(finding)} />
        </Notice>
      ))}
      {(tookWayOut || blocked.some(lacksRecipe)) && (
        <RecipeChoice options={options} change={change} />
      )}
      {(options.raw_wrist || options.reference_lens || blocked.some(lacksLens)) && (
        <LensChoice options={options} change={change} />
      )}
      {(options.skip_blocked || blocked.length > 0) && (
        <Switch
          label={t.skipBlocked}
          value={options.skip_blocked}
          onChange={(on) => change({ skip_blocked: on })}
        />
      )}
      <ul>
        {checks.slice(offset, offset + PAGE_ITEMS).map((check) => (
          <Row key={check.file} {...{ check, dataset, showTasks }} />
        ))}
      </ul>
      <Pager total={checks.length} offset={offset} onTurn={setOffset} />
    </section>
  );
}

function Row({ check, dataset: { unticked, setUnticked }, showTasks }: Props & { check: Check }) {
  const { episode_id: id, number, blockers, notices, usage } = check;
  const name = number === null ? forConsole(check.file) : PHRASES.episode(number);
  const leftOut = !check.included && !blockers.length;
  const noticed = notices.filter(
    ({ code }) => code !== "cut" && !blockers.some((blocker) => blocker.code === code),
  );
  return (
    <li aria-label={name}>
      <Tick
        disabled={!id || leftOut}
        value={!leftOut && !unticked.includes(id ?? "")}
        onChange={(on) => id && setUnticked(including(unticked, id, !on))}
      >
        <span>
          {showTasks && `${check.task_name} · `}
          {name} <small>{clock(check.duration_s)}</small>
        </span>
      </Tick>
      <span class="badges">
        {blockers.length > 0 && <Badge tone="bad">{t.blocked}</Badge>}
        {leftOut && <Badge>{t.leftOut}</Badge>}
        {usage && <UsedBadge {...usage} />}
        {check.included && !noticed.length && !usage?.cuts.length && (
          <Badge tone="good">{t.fine}</Badge>
        )}
        {[...new Set(noticed.map(nameOf))].map((notice) => (
          <Badge key={notice} tone="warn">
            {notice}
          </Badge>
        ))}
      </span>
      {usage && usage.cuts.length > 0 && (
        <details class="finding">
          <summary>{t.cutInto(usage.cuts.length, usage.stretches_s.length)}</summary>
          {usage.cuts.map((cut) => (
            <p key={cut}>
              {spanText(cut.span_s)} · {cutTitle(cut)}
            </p>
          ))}
        </details>
      )}
      {blockers.map((finding) => (
        <p key={finding.message} class="finding">
          <Explained {...explain(finding)} />
        </p>
      ))}
    </li>
  );
}
