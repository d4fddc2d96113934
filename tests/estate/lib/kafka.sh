# One Apache Kafka broker that is its own KRaft controller.
#
# The caller sets $state, $kafka_address, and `in_network`: the command prefix that enters its network.

kafka_jars=$cache/kafka
kafka_certificate=$state/kafka.crt
kafka_topics=(MetadataChangeLog_Versioned_v1 MetadataChangeLog_Timeseries_v1)

# Tuned to start quickly and stay small, not for throughput.
kafka_java=(java -Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
  -cp "$kafka_jars/*")

need_kafka() {
  local pom=$estate/lib/kafka.pom.xml
  have openssl || need_debian openssl
  have java || need_debian default-jre-headless
  if cmp --silent "$pom" "$kafka_jars/pom.xml"; then return; fi
  have mvn || need_debian maven
  say "installing Apache Kafka from Maven Central"
  rm -rf "$kafka_jars"
  quietly mvn --batch-mode --file "$pom" -DoutputDirectory="$kafka_jars" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
  cp "$pom" "$kafka_jars/pom.xml"
}

# For any listener with TLS. It signs itself, so clients take it as their authority.
make_kafka_certificate() {
  quietly openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=broker \
    -addext "subjectAltName=IP:${kafka_address%:*}" -keyout "$state/kafka.key" -out "$kafka_certificate"
  cat "$state/kafka.key" "$kafka_certificate" >"$state/keystore.pem"
}

# start_kafka CONTROLLER_PORT PROPERTY...: starts an empty broker. The properties must name its
# listeners. Returns before it is ready, so that other parts can start meanwhile.
start_kafka() {
  local config=$state/kafka.properties controller=127.0.0.1:$1
  shift
  make_kafka_certificate
  cat - <(printf '%s\n' "$@") >"$config" <<END
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
controller.quorum.voters=1@$controller
ssl.keystore.type=PEM
ssl.keystore.location=$state/keystore.pem
log.dirs=$state/kafka
log.cleaner.dedupe.buffer.size=8388608
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
group.initial.rebalance.delay.ms=0
# A mistyped topic must fail here as it would in production.
auto.create.topics.enable=false
END
  quietly "${in_network[@]}" "${kafka_java[@]}" kafka.tools.StorageTool format --config "$config" \
    --cluster-id Z2xhc3Nib3gtZXN0YXRlMQ
  spawn_kafka
}

spawn_kafka() { spawn kafka "${in_network[@]}" "${kafka_java[@]}" kafka.Kafka "$state/kafka.properties"; }

await_kafka() { await kafka grep --quiet 'Kafka Server started' "$(log_of kafka)"; }

# Several partitions, so that no test can come to rely on an order across entities.
create_topics() {
  local topic
  await_kafka
  for topic in "${kafka_topics[@]}"; do
    quietly "${in_network[@]}" "${kafka_java[@]}" org.apache.kafka.tools.TopicCommand \
      --bootstrap-server "$kafka_address" --create --topic "$topic" --partitions 3
  done
}
