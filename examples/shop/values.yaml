# The shop's settings for the chart. Addresses, trust policies and the image are given beside these.
postgres:
  dsnSecret: {name: glassbox, key: postgres.dsn}
datahub:
  tokenSecret: {name: glassbox, key: token}
signing:
  keyId: receipts
  keySecret: {name: glassbox, key: receipts.key}
# A demo can do with one token. Give each of the three its own in production.
receiver:
  tokenSecret: {name: glassbox, key: token}
operator:
  api:
    tokenSecret: {name: glassbox, key: token}
