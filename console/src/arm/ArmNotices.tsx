import type { Problem } from "../core/api";
import { Notice } from "../ui/Badge";
import { Explained, explain } from "../ui/Explained";

/** What the daemon has assumed of an arm, or finds amiss with its placement. */
export function ArmNotices({ notices }: { notices: Problem[] }) {
  return notices.map((notice) => (
    <Notice key={notice.message} tone="warn">
      <Explained {...explain(notice)} />
    </Notice>
  ));
}
