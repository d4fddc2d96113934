# shellcheck shell=bash
# The story that both demos tell. Every command that it shows is the one that it runs, and it
# stops at the first thing that does not happen as told.
#
# A demo starts GlassBox, sets these, and calls `tell`:
#
#   catalog, api     the addresses of the catalog and of GlassBox's API
#   values           the directory in which the agents keep raw values
#   image            the agents' image, pinned by digest
#   approver_key     a private key that may approve replays
#   signers          the policy that lists the keys trusted to sign receipts
#   glassbox         the command that runs `glassbox` beside the database
#   list_holds       the command that lists quarantines, for people
#   quarantines      a function that prints their names
#   replicas         a function that prints the address of each process that reads the change log
#   apply_approval   a function that applies approval.yaml and waits for the recovery
# shellcheck disable=SC2154

# shellcheck source=examples/shop/stage.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage.sh"

orders='urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)'

# ingest COLUMN:TYPE...: reports the table's schema, as DataHub's ingestion would.
ingest() {
  note "shop.public.orders is now ($(printf '%s, ' "${@/:/ }" | sed 's/, $//'))"
  jq --null-input --arg urn "$orders" '[{urn: $urn, schemaMetadata: {value: {
    schemaName: "orders", platform: "urn:li:dataPlatform:postgres", version: 0, hash: "",
    platformSchema: {"com.linkedin.schema.OtherSchema": {rawSchema: ""}},
    fields: [$ARGS.positional[] | split(":") as [$name, $type] | {
      fieldPath: $name, nativeDataType: $type,
      type: {type: {"com.linkedin.schema.\(if $type == "integer" then "Number" else "String" end)Type": {}}}
    }]}}}]' --args "$@" |
    http "$catalog/openapi/v3/entity/dataset?async=false" --data @- \
      --header 'Content-Type: application/json' >/dev/null
}

# metric SERVER NAME: the sum of its series.
metric() { http "$1/metrics" | awk -v name="$2" '$1 ~ "^" name "({|$)" { sum += $2 } END { print sum + 0 }'; }

# Whether GlassBox has read the whole change log, and has nothing left to do about it.
caught_up() {
  local replica taken=0
  for replica in $(replicas); do taken=$((taken + $(metric "$replica" glassbox_change_events_total))); done
  ((taken >= $(metric "$catalog" catalog_events_total))) &&
    (($(metric "$api" glassbox_open_obligations) == 0))
}

receipts() { http "$api/api/v1/receipts${1:-}" | jq '.items | sort_by(.run_id)[]'; }

# count AGENT STATE
count() { receipts "?agent=$1&state=$2" | jq --slurp length; }

decisions() {
  receipts | jq --raw-output '[.run_id[:18], .agent, .state, .receipt_id[-64:][:12]] | @tsv' |
    table RUN AGENT STATE RECEIPT
}

entities() { http "$catalog/embedded/entities?type=$1" | jq '.[]'; }

# The evidence in the catalog, with the version that any write to it would raise.
documents() { entities document | jq --compact-output '{urn, documentInfo}'; }

incident() { entities incident | jq --raw-output .incidentInfo.value.status.state; }

tagged() { entities document | jq --slurp '[.[].globalTags.value.tags[]?] | length'; }

# A receipt holds only the digest of an output. The shop's own store holds the output itself.
price() {
  local digest
  digest=$(http "$api/api/v1/receipts/$1" | jq --raw-output .output.digest.value)
  jq --raw-output .price "$values/$digest.json"
}

# Prints each order's first price, and the price that replaced it.
prices() {
  local run id
  receipts '?state=SUPERSEDED' | jq --raw-output '"\(.run_id) \(.receipt_id)"' | while read -r run id; do
    printf '%s\t%s EUR\t%s EUR\n' "$run" "$(price "$id")" \
      "$(price "$(http "$api/api/v1/receipts/$id/status" | jq --raw-output .superseded_by)")"
  done
}

decide() {
  step 1 "Two agents decide on three orders" \
    "The pricing agent reads orders.amount, and the shipping agent reads orders.country." \
    "Both report their runs through the stock OpenTelemetry SDK."
  ingest id:text amount:integer country:text
  show "shop-agents run --orders orders.json --value-store $values"
}

record() {
  step 2 "Each decision has a signed receipt" \
    "It says what was read, by which code, and holds no prompt or value."
  decisions
  expect "receipts" 6 "$(receipts | jq --slurp length)"
  documents >documents.before
  expect "Documents in the catalog" 6 "$(wc --lines <documents.before)"
  http "$api/api/v1/receipts/$(receipts '?run_id=price-1001' | jq --raw-output .receipt_id)" >receipt.json
  show "glassbox verify receipt.json --signer-trust-policy $signers"
}

add_column() {
  local writes
  step 3 "A column is added, and nothing happens" "No decision read it."
  eventually "GlassBox to catch up with the change log" caught_up
  writes=$(metric "$catalog" catalog_write_requests_total)
  ingest id:text amount:integer country:text coupon:text
  eventually "GlassBox to assess the change" caught_up
  show "$list_holds"
  expect "quarantines" 0 "$(quarantines | wc --lines)"
  expect "writes to the catalog by GlassBox" 0 $(($(metric "$catalog" catalog_write_requests_total) - writes - 1))
}

is_held() { caught_up && [[ -n $(quarantines) ]]; }

retype_column() {
  step 4 "amount is retyped, and the prices are recalled" \
    "It comes out that the integers were cents: 1999 meant 19.99. Every price was wrong."
  ingest id:text amount:text country:text coupon:text
  eventually "a quarantine" is_held
  show "$list_holds"
  decisions
  expect "stale prices" 3 "$(count pricing_agent STALE)"
  expect "untouched shipping decisions" 3 "$(count shipping_agent UNAFFECTED)"
  expect "Documents tagged as quarantined" 3 "$(tagged)"
  expect "the table's incident" "ACTIVE" "$(incident)"
}

replay() {
  step 5 "A person approves a replay with the corrected amounts" \
    "The approval is signed, expires, and covers one plan and one image, each by digest." \
    "The agent decides again in a container that has no network."
  show "cat corrections.json"
  show "$glassbox replay plan $(quarantines) \\
    --image $image \\
    --corrections - --show-key price -- /shop-agents replay <corrections.json >plan.json"
  show "glassbox replay approve plan.json --key $approver_key \\
    --reason 'The amounts were cents' >approval.yaml"
  apply_approval
}

close() {
  step 6 "The prices are right, and history is intact" \
    "New receipts supersede the old ones, which stay as they were."
  prices | table RUN WAS NOW
  expect "the new prices" "23.79 53.55 143.40" "$(prices | awk '{ print $4 }' | xargs)"
  show "$list_holds"
  expect "supersessions in the catalog" 3 "$(documents | grep --count glassbox.replay.supersession)"
  expect "Documents tagged as quarantined" 0 "$(tagged)"
  expect "the table's incident" "RESOLVED" "$(incident)"
  expect "original Documents that are byte for byte the same" 6 \
    "$(documents | grep --count --line-regexp --fixed-strings --file documents.before)"
}

tell() {
  cp "$shop"/data/{orders,corrections}.json .
  decide
  record
  add_column
  retype_column
  replay
  close
  printf '\n%sDone in %s s.%s\n' "$bold" "$SECONDS" "$plain"
}
