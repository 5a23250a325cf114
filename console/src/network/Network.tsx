import { said, t } from "../core/language";
import type { PageProps } from "../core/live";
import { useResource } from "../core/resource";
import { Notice } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { asked, isUnderWay, loadState } from "./changes";
import { Hotspot } from "./Hotspot";
import { Links } from "./Links";
import { Wifi } from "./Wifi";
import "./network.css";

const REFRESH_MS = 2000;

export function Network({ status }: Pick<PageProps, "status">) {
  const resource = useResource(loadState, [asked.value], () => REFRESH_MS);
  // While a change has cut this browser off, its notice says more than a failure would.
  const shown = asked.value ? { ...resource, error: undefined } : resource;
  return (
    <Loaded resource={shown}>
      {(state) => {
        if (state.unavailable) return <Notice>{said(state.unavailable)}</Notice>;
        const locked = !!status.recording || isUnderWay(state.change) || !!asked.value;
        return (
          <>
            {status.recording && (
              <Notice>{t("The network cannot be changed during a take.")}</Notice>
            )}
            {state.warnings.map((warning) => (
              <Notice key={warning.message} tone="warn">
                {said(warning)}
              </Notice>
            ))}
            <Links state={state} locked={locked} />
            <div class="columns network">
              <Wifi state={state} locked={locked} reload={resource.reload} />
              <Hotspot state={state} locked={locked} />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
