import type { ComponentChildren, FunctionComponent } from "preact";
import { t } from "../core/language";
import { type Resource, useResource } from "../core/resource";
import { Button } from "./Button";
import { Failure } from "./Explained";

type Props<T> = { resource: Resource<T>; children: (value: T) => ComponentChildren };

/** A resource once it has arrived, and why it could not be loaded or refreshed. */
export function Loaded<T>({ resource: { value, error, reload }, children }: Props<T>) {
  return (
    <>
      <Failure problem={error}>
        <Button onClick={reload}>{t("Try again")}</Button>
      </Failure>
      {value !== undefined ? children(value) : !error && <p class="empty">{t("Loading…")}</p>}
    </>
  );
}

/** A component whose code is fetched when it first shows. */
export function lazy<P extends object>(load: () => Promise<FunctionComponent<P>>) {
  return (props: P) => (
    <Loaded resource={useResource(load, [])}>{(Component) => <Component {...props} />}</Loaded>
  );
}
