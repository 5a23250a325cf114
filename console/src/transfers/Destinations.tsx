import { Pencil, Plus, ShieldCheck, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t as forms } from "../catalog/words";
import { api, listAll, type Problem, problemOf } from "../core/api";
import { revision } from "../core/live";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Explained } from "../problems/Explained";
import { explain } from "../problems/explain";
import { Badge, Notice, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { toastError } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";
import { DestinationDialog } from "./DestinationDialog";
import { DestinationSelect } from "./DestinationField";
import { addressOf, type Destination, KIND_NAMES } from "./kinds";
import { t } from "./words";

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
        title={`${t.remove} · ${name}`}
        action={{ label: t.remove, run, danger: true }}
        onClose={close}
      >
        <p>{t.removes}</p>
      </Dialog>,
    );
  }

  return (
    <>
      <div class="row spread">
        <p class="muted">{taken.length ? t.aboutDestinations : t.noDestinations}</p>
        <Button kind="primary" icon={Plus} onClick={() => edit()}>
          {t.addDestination}
        </Button>
      </div>
      <Loaded resource={destinations}>
        {(known) => (
          <>
            {known.map((destination) => (
              <DestinationCard key={destination} destination={destination}>
                <Button icon={Pencil} label={t.editDestination} onClick={() => edit(destination)} />
                <Button icon={Trash2} label={t.remove} onClick={() => remove(destination)} />
              </DestinationCard>
            ))}
            <Bindings known={known} />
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
    setFinding(["info", { code: "", message: t.verifying }]);
    await api.post(`/destinations/${destination.name}/verify`).then(
      () => setFinding(["good", { code: "", message: t.verified }]),
      (error) => setFinding(["bad", problemOf(error)]),
    );
  }

  return (
    <Card title={destination.name} aside={<Badge>{KIND_NAMES[destination.kind]}</Badge>}>
      <div class="row spread">
        <code class="clipped">{addressOf(destination)}</code>
        <div class="row">
          <Button icon={ShieldCheck} onClick={verify}>
            {t.verify}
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

function Bindings({ known }: { known: Destination[] }) {
  const projects = useResource(
    () => listAll<Schema<"Project">>("/projects"),
    [revision.value],
  ).value;
  if (!projects?.length) return null;
  return (
    <Card title={t.bindings}>
      <div class="columns">
        {projects.map(({ id, name, destination }) => (
          <DestinationSelect
            key={id}
            label={name}
            blank={forms.askEachTime}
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
