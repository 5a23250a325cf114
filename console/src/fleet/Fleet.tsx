import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { apiUrl } from "../core/api";
import { t } from "../core/language";
import { Notice } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { ChoiceField, optionsOf } from "../ui/fields";
import icon from "../ui/icon.svg";
import { LanguageSwitch } from "../ui/LanguageSwitch";
import { Backpacks } from "./Backpacks";
import { Campaigns } from "./Campaigns";
import { figure, firstDay, type Measure, sum } from "./figures";
import { type Overview, useOverview } from "./overview";
import { DayPlot, Ranking, SuspectRates } from "./plots";
import "./fleet.css";

const periodNames = () => ({
  "1": t("Today"),
  "7": t("7 days"),
  "30": t("30 days"),
  all: t("All"),
});

const measureNames = () => ({ accepted: t("Episodes"), hours: t("Hours") });

export function Fleet() {
  const [period, setPeriod] = useState<keyof ReturnType<typeof periodNames>>("30");
  const [measure, setMeasure] = useState<Measure>("accepted");
  const since = period === "all" ? undefined : firstDay(Number(period), new Date());
  const { value: overview, error, reload } = useOverview(since);
  return (
    <main class="page stack fleet">
      <header class="row">
        <img src={icon} alt="UMI" width={32} height={32} />
        <h1>{t("Fleet")}</h1>
        <LinkButton icon={Download} href={apiUrl("/totals.csv", { since })} download>
          {t("Download CSV")}
        </LinkButton>
        <LanguageSwitch />
      </header>
      {error && <Notice tone="bad">{t("The ledger does not answer.")}</Notice>}
      {overview?.broker.problem && (
        <Notice tone="warn">
          {t("No news from the backpacks.")} {overview.broker.problem}
        </Notice>
      )}
      <div class="columns">
        <ChoiceField
          label={t("Period")}
          value={period}
          onChange={setPeriod}
          options={optionsOf(periodNames())}
        />
        <ChoiceField
          label={t("Plot")}
          value={measure}
          onChange={setMeasure}
          options={optionsOf(measureNames())}
        />
      </div>
      {overview && (
        <>
          <Headlines {...overview} />
          <DayPlot tallies={overview.totals.by_day} measure={measure} />
          <div class="columns">
            <Ranking title={t("By task")} tallies={overview.totals.by_task} measure={measure} />
            <Ranking
              title={t("By operator")}
              tallies={overview.totals.by_operator}
              measure={measure}
            />
            <SuspectRates tallies={overview.totals.by_device} />
          </div>
          <Campaigns {...overview} onChanged={reload} />
          <Backpacks backpacks={overview.backpacks} />
        </>
      )}
    </main>
  );
}

function Headlines({ backpacks, totals: { by_day: days } }: Overview) {
  const headlines = [
    [
      t("Backpacks online"),
      `${backpacks.filter(({ online }) => online).length} / ${backpacks.length}`,
    ],
    [t("Accepted episodes"), figure(sum(days, "accepted"))],
    [t("Accepted hours"), figure(sum(days, "hours"), 1)],
    [
      t.inContext("share of the takes", "Suspect"),
      `${figure((100 * sum(days, "suspect")) / (sum(days, "recorded") || 1), 1)}%`,
    ],
  ];
  return (
    <dl class="headlines">
      {headlines.map(([name, value]) => (
        <div key={name} class="card">
          <dt class="muted">{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
