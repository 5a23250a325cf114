import { Pencil, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { t } from "../core/language";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Progress } from "../ui/Progress";
import { CampaignDialog } from "./CampaignDialog";
import { figure } from "./figures";
import type { Campaign, Overview } from "./overview";

export function Campaigns({
  campaigns,
  backpacks,
  onChanged,
}: Overview & { onChanged: () => void }) {
  const [editing, setEditing] = useState<{ campaign?: Campaign }>();
  const openFirst = [...campaigns].reverse().sort((a, b) => Number(a.met) - Number(b.met));
  const create = (
    <Button kind="primary" icon={Plus} onClick={() => setEditing({})}>
      {t("New campaign")}
    </Button>
  );
  return (
    <Card title={t("Campaigns")} aside={create}>
      {!campaigns.length && (
        <p class="empty">
          {t("A campaign gives one task to several backpacks, with one target between them.")}
        </p>
      )}
      <ul class="campaigns">
        {openFirst.map((campaign) => (
          <Row key={campaign.id} campaign={campaign} onEdit={() => setEditing({ campaign })} />
        ))}
      </ul>
      {editing && (
        <CampaignDialog
          campaign={editing.campaign}
          backpacks={backpacks}
          onSaved={onChanged}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Card>
  );
}

function Row({ campaign, onEdit }: { campaign: Campaign; onEdit: () => void }) {
  const { accepted, target_episodes: target, met } = campaign;
  const name = `${campaign.project.name} / ${campaign.task}`;
  return (
    <li>
      <div>
        <div class="row spread">
          <h3 class="clipped">{name}</h3>
          <span>
            {met && <Badge tone="good">{t("Target met")}</Badge>} {figure(accepted)} /{" "}
            {figure(target)}
          </span>
        </div>
        <Progress label={name} share={accepted / target} tone={met ? "good" : "info"} />
        <small class="clipped">
          {t("Backpacks: {n}", { n: campaign.devices.length })} · {campaign.instruction}
        </small>
      </div>
      <Button kind="quiet" icon={Pencil} label={t("Edit")} onClick={onEdit} />
    </li>
  );
}
