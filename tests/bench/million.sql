-- A million decisions over 30 days, as the indexes would hold them. The receipts have no bodies.
-- Campaign 1 hit every second one, and 400,000 of those are recovered. Campaigns 2 to 201 hold 100 each.
CREATE FUNCTION pg_temp.digest(kind text, n bigint) RETURNS bytea RETURN sha256((kind || n)::bytea);
CREATE FUNCTION pg_temp.urn(n bigint) RETURNS text
    RETURN 'urn:li:dataset:(urn:li:dataPlatform:postgres,shop.t' || n || ',PROD)';

INSERT INTO runs (run_id, agent, trace_id, origin, ended_at, revision, blind, receipt)
SELECT 'run-' || n, 'agent-' || n % 21, substr(pg_temp.digest('trace', n), 1, 16), '',
    extract(epoch FROM now()) * 1000 - (1000000 - n) * 2592::bigint, 0, (n % 50001 = 0)::int, pg_temp.digest('receipt', n)
FROM generate_series(1, 1000000) n;
INSERT INTO receipts SELECT receipt, seq, (CASE blind WHEN 1 THEN '["SPANS_MISSING"]' ELSE '[]' END)::bytea, '', ended_at FROM runs;
INSERT INTO dependencies SELECT substr(sha256(pg_temp.urn(seq % 50)::bytea), 1, 16), seq, 0, '', ended_at, ended_at FROM runs;
INSERT INTO activity SELECT ended_at / 3600000 * 3600000, 'decided', seq % 16, count(*) FROM runs GROUP BY 1, 3;

INSERT INTO campaigns (id, asset, occurred_at, change, truncated, recorded_at)
SELECT pg_temp.digest('campaign', n), '', 0, json_build_object('asset', pg_temp.urn(n % 50), 'occurred_at', now(),
    'window', 'one_off', 'effects', '[{"kind": "SCHEMA_FIELD_REMOVED", "field": "amount"}]'::json)::text::bytea, 0, 0
FROM generate_series(1, 201) n;
CREATE TEMPORARY TABLE hits AS
    SELECT 1 AS campaign, seq AS run, agent, 2 AS severity, 'OBSERVED_MATERIAL_DEPENDENCY_CHANGED' AS reason,
        CASE WHEN seq > 200000 THEN 'RECOVERED' ELSE 'OPEN' END AS settlement FROM runs WHERE seq % 2 = 0
    UNION ALL
    SELECT 2 + seq / 200, seq, agent, 1, 'UPSTREAM_QUALITY_FAILURE', 'OPEN' FROM runs WHERE seq % 2 = 1 AND seq < 40000;
INSERT INTO findings SELECT campaign, run, 0, 0, severity, ('{"matched": [], "reason": "' || reason || '"}')::bytea, 0 FROM hits;
INSERT INTO supersessions (run, id, approval, source, successor, body)
SELECT run, pg_temp.digest('link', run), '', '', pg_temp.digest('receipt', run - 1), '' FROM hits WHERE settlement = 'RECOVERED';
INSERT INTO standings SELECT run, CASE settlement WHEN 'OPEN' THEN severity END, '[]' FROM hits;
INSERT INTO shares SELECT coalesce(campaign, 0), agent, reason, settlement, count(*) FROM hits
GROUP BY ROLLUP (campaign), agent, reason, settlement;
INSERT INTO quarantines SELECT DISTINCT agent || '-' || campaign, campaign, agent FROM hits;
ANALYZE;
