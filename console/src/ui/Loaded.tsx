import type { ComponentChildren, FunctionComponent } from "preact";
import { type Resource, useResource } from "../core/resource";
import { Explained } from "../problems/Explained";
import { explain } from "../problems/explain";
import { Notice } from "./Badge";
import { Button } from "./Button";
import { t } from "./words";

type Props<T> = { resource: Resource<T>; children: (value: T) => ComponentChildren };

/** A resource once it has arrived; until then, that it is loading or why it failed. */
export function Loaded<T>({ resource, children }: Props<T>) {
  if (resource.value !== undefined) return <>{children(resource.value)}</>;
  if (!resource.error) return <p class="empty">{t.loading}</p>;
  return (
    <Notice tone="bad">
      <Explained {...explain(resource.error)} />
      <Button onClick={resource.reload}>{t.retry}</Button>
    </Notice>
  );
}

/** A component whose code is fetched when it first shows. */
export function lazy<P extends object>(load: () => Promise<FunctionComponent<P>>) {
  return (props: P) => (
    <Loaded resource={useResource(load, [])}>{(Component) => <Component {...props} />}</Loaded>
  );
}
