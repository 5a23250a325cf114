import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { apiUrl } from "../core/api";
import icon from "../shell/icon.svg";
import { LanguageButton } from "../shell/LanguageButton";
import { Notice } from "../ui/Badge";
import { ChoiceField, optionsOf } from "../ui/fields";
import { Backpacks } from "./Backpacks";
import { Campaigns } from "./Campaigns";
import { figure, firstDay, type Measure, sum } from "./figures";
import { type Overview, useOverview } from "./overview";
import { DayPlot, Ranking, SuspectRates } from "./plots";
import { MEASURES, PERIODS, t } from "./words";
import "./fleet.css";

export function Fleet() {
  const [period, setPeriod] = useState<keyof typeof PERIODS>("30");
  const [measure, setMeasure] = useState<Measure>("accepted");
  const since = period === "all" ? undefined : firstDay(Number(period), new Date());
  const { overview, failed, refresh } = useOverview(since);
  return (
    <main class="page stack fleet">
      <header class="row">
        <img src={icon} alt="UMI" width={32} height={32} />
        <h1>{t.fleet}</h1>
        <a class="button" href={apiUrl("/totals.csv", { since })} download>
          <Download size={18} aria-hidden />
          {t.csv}
        </a>
        <LanguageButton />
      </header>
      {failed && <Notice tone="bad">{t.unreachable}</Notice>}
      {overview?.broker.problem && (
        <Notice tone="warn">
          {t.deaf} {overview.broker.problem}
        </Notice>
      )}
      <div class="columns">
        <ChoiceField
          label={t.period}
          value={period}
          onChange={setPeriod}
          options={optionsOf(PERIODS)}
        />
        <ChoiceField
          label={t.measure}
          value={measure}
          onChange={setMeasure}
          options={optionsOf(MEASURES)}
        />
      </div>
      {overview && (
        <>
          <Headlines {...overview} />
          <DayPlot tallies={overview.totals.by_day} measure={measure} />
          <div class="columns">
            <Ranking title={t.byTask} tallies={overview.totals.by_task} measure={measure} />
            <Ranking title={t.byOperator} tallies={overview.totals.by_operator} measure={measure} />
            <SuspectRates tallies={overview.totals.by_device} />
          </div>
          <Campaigns {...overview} onChanged={refresh} />
          <Backpacks backpacks={overview.backpacks} />
        </>
      )}
    </main>
  );
}

function Headlines({ backpacks, totals: { by_day: days } }: Overview) {
  const headlines = [
    [t.online, `${backpacks.filter(({ online }) => online).length} / ${backpacks.length}`],
    [t.accepted, figure(sum(days, "accepted"))],
    [t.hours, figure(sum(days, "hours"), 1)],
    [t.suspectRate, `${figure((100 * sum(days, "suspect")) / (sum(days, "recorded") || 1), 1)}%`],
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
