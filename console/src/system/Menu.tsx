import { t } from "../core/language";
import { go } from "../core/router";
import { type Tab, Tabs } from "../ui/Tabs";

export type Group<T extends Tab> = { name: () => string; tabs: Map<string, T> };

/** Every section is in sight on a tablet. A phone has room only for a list that drops down. */
export function Menu({ groups, current }: { groups: Group<Tab>[]; current: string }) {
  return (
    <div class="menu">
      {groups.map(({ name, tabs }) => (
        <div key={name()} class="group">
          <small>{name()}</small>
          <Tabs tabs={tabs} current={current} under={["system"]} />
        </div>
      ))}
      <select
        aria-label={t("Section")}
        value={current}
        onChange={(event) => go("system", event.currentTarget.value)}
      >
        {groups.map(({ name, tabs }) => (
          <optgroup key={name()} label={name()}>
            {[...tabs].map(([key, tab]) => (
              <option key={key} value={key}>
                {tab.name()}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
    </div>
  );
}
