import { Pencil, Plus, ShieldCheck, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { DestinationSelect } from "../catalog/DestinationField";
import { api, listAll, type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Badge, Notice, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Explained, explain } from "../ui/Explained";
import { Loaded } from "../ui/Loaded";
import { toastError } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";
import { DestinationDialog } from "./DestinationDialog";
import { addressOf, type Destination, kindNames } from "./destinationKinds";

/** The System section: where uploads can go, and where each project's do. */
export function Destinations() {
  const destinations = useResource(() => listAll<Destination>("/destinations"), []);
  const { value: taken = [], reload } = destinations;
  const { shown, open, close } = useDialog();
  const edit = (editing?: Destination) =>
    open(<DestinationDialog {...{ editing, taken }} onSaved={reload} onClose={close} />);

  function remove({ name }: Destination) {
    const run = () => api.delete(`/destinations/${name}`).then(reload);
    open(
      <Dialog
        title={`${t("Remove")} · ${name}`}
        action={{ label: t("Remove"), run, danger: true }}
        onClose={close}
      >
        <p>
          {t(
            "The backpack forgets it and its secrets. What was uploaded stays there, but cannot be restored until you add it again under this name.",
          )}
        </p>
      </Dialog>,
    );
  }

  return (
    <>
      <div class="row spread">
        <p class="muted">
          {taken.length ? t("Where uploads can go.") : t("There is no destination yet.")}
        </p>
        <Button kind="primary" icon={Plus} onClick={() => edit()}>
          {t("Add destination")}
        </Button>
      </div>
      <Loaded resource={destinations}>
        {(known) => (
          <>
            {known.map((destination) => (
              <DestinationCard key={destination} destination={destination}>
                <Button
                  icon={Pencil}
                  label={t("Edit destination")}
                  onClick={() => edit(destination)}
                />
                <Button icon={Trash2} label={t("Remove")} onClick={() => remove(destination)} />
              </DestinationCard>
            ))}
            <ProjectDestinations known={known} />
          </>
        )}
      </Loaded>
      {shown}
    </>
  );
}

function DestinationCard({
  destination,
  children,
}: {
  destination: Destination;
  children: ComponentChildren;
}) {
  const [finding, setFinding] = useState<[Tone, Problem]>();

  async function verify() {
    setFinding(["info", { code: "", message: t("Verifying…") }]);
    await api.post(`/destinations/${destination.name}/verify`).then(
      () => setFinding(["good", { code: "", message: t("The destination works.") }]),
      (error) => setFinding(["bad", problemOf(error)]),
    );
  }

  return (
    <Card title={destination.name} aside={<Badge>{kindNames()[destination.kind]}</Badge>}>
      <div class="row spread">
        <code class="clipped">{addressOf(destination)}</code>
        <div class="row">
          <Button icon={ShieldCheck} onClick={verify}>
            {t("Verify")}
          </Button>
          {children}
        </div>
      </div>
      {finding && (
        <Notice tone={finding[0]}>
          <Explained {...explain(finding[1])} />
        </Notice>
      )}
    </Card>
  );
}

function ProjectDestinations({ known }: { known: Destination[] }) {
  const projects = useResource(
    () => listAll<Schema<"Project">>("/projects"),
    [revision.value],
  ).value;
  if (!projects?.length) return null;
  return (
    <Card title={t("Each project's destination")}>
      <div class="columns">
        {projects.map(({ id, name, destination }) => (
          <DestinationSelect
            key={id}
            label={name}
            blank={t("Choose at each upload")}
            known={known}
            value={destination}
            onChange={(chosen) =>
              api.patch(`/projects/${id}`, { destination: chosen }).catch(toastError)
            }
          />
        ))}
      </div>
    </Card>
  );
}
