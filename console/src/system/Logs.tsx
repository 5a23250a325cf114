import { Download, RefreshCw } from "lucide-preact";
import { api, apiUrl, type Page } from "../core/api";
import { useResource } from "../core/resource";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { t } from "./words";

const LINES = 500;

export function Logs() {
  const log = useResource(() => api.get<Page<string>>("/logs", { limit: LINES }), []);
  const actions = (
    <div class="row">
      <Button icon={RefreshCw} onClick={log.reload}>
        {t.refresh}
      </Button>
      <a class="button" href={apiUrl("/diagnostics")} download>
        <Download size={18} aria-hidden />
        {t.diagnostics}
      </a>
    </div>
  );
  return (
    <Card title={t.log} aside={actions}>
      <div class="log">
        <Loaded resource={log}>{({ items }) => <pre>{items.join("\n")}</pre>}</Loaded>
      </div>
    </Card>
  );
}
