import type { ComponentChildren, FunctionComponent } from "preact";
import { type Resource, useResource } from "../core/resource";
import { Explained } from "../problems/Explained";
import { explain } from "../problems/explain";
import { Notice } from "./Badge";
import { Button } from "./Button";
import { t } from "./words";

type Props<T> = { resource: Resource<T>; children: (value: T) => ComponentChildren };

/** A resource once it has arrived, and why it could not be loaded or refreshed. */
export function Loaded<T>({ resource: { value, error, reload }, children }: Props<T>) {
  return (
    <>
      {error && (
        <Notice tone="bad">
          <Explained {...explain(error)} />
          <Button onClick={reload}>{t.retry}</Button>
        </Notice>
      )}
      {value !== undefined ? children(value) : !error && <p class="empty">{t.loading}</p>}
    </>
  );
}

/** A component whose code is fetched when it first shows. */
export function lazy<P extends object>(load: () => Promise<FunctionComponent<P>>) {
  return (props: P) => (
    <Loaded resource={useResource(load, [])}>{(Component) => <Component {...props} />}</Loaded>
  );
}
