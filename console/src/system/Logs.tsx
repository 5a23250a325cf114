import { Download, RefreshCw } from "lucide-preact";
import { api, apiUrl, type Page } from "../core/api";
import { t } from "../core/language";
import { useResource } from "../core/resource";
import { Button, LinkButton } from "../ui/Button";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";

const LINES = 500;

export function Logs() {
  const log = useResource(() => api.get<Page<string>>("/logs", { limit: LINES }), []);
  const actions = (
    <div class="row">
      <Button icon={RefreshCw} onClick={log.reload}>
        {t("Refresh")}
      </Button>
      <LinkButton icon={Download} href={apiUrl("/diagnostics")} download>
        {t("Download diagnostics")}
      </LinkButton>
    </div>
  );
  return (
    <Card title={t("Daemon log")} aside={actions}>
      <div class="log">
        <Loaded resource={log}>{({ items }) => <pre>{items.join("\n")}</pre>}</Loaded>
      </div>
    </Card>
  );
}
