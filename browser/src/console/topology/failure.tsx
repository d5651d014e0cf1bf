// Why a topology has failed: the operator, the line, and the whole record.

import { sentence } from "../../page/format.ts";
import { Icon, Prose } from "../parts.tsx";
import { href, type Place } from "../route.ts";
import type { Status } from "../types.ts";
import { Record } from "./rows.tsx";

/** Finds the place in a script that an operator's error begins with. */
export function placeIn(error: string): Place | undefined {
  const [, file, line, column = "0"] = /^operator \S+: (.+?\.\w+):(\d+)(?::(\d+))?: /.exec(error) ?? [];
  return file ? { file, line: Number(line), column: Number(column) } : undefined;
}

/** Takes the start of a record out of an error, for where the whole of it is shown. */
export const withoutRecord = (error: string): string => error.replace(/ \(on record .*\)(?=$|; `on_error)/s, "");

/** Leads to the line at which an operator went wrong, or else to the operator. */
export function FaultLink({ status, operator, error }: { status: Status; operator: string; error: string }) {
  const place = placeIn(error);
  const written = status.operators[operator]?.of ?? operator;
  return (
    <a class="fault-link" href={href("edit", status.name, written, place)}>
      {place ? `Open ${place.file} at line ${place.line}` : `Open ${written} in the editor`}
    </a>
  );
}

export function Failure({ status, admin }: { status: Status; admin: boolean }) {
  const { failure, reason } = status;
  return (
    <section id="failure" class="notice bad" role="alert">
      <Icon name="warn" />
      <div>
        <p>
          <Prose text={sentence(failure?.record ? withoutRecord(reason) : reason)} />
        </p>
        {failure?.record && (
          <div class="record">
            <Record text={failure.record} />
          </div>
        )}
        {admin && failure && <FaultLink status={status} operator={failure.operator} error={reason} />}
      </div>
    </section>
  );
}
