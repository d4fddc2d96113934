databases:
  - match: {db.system: sqlite}
    platform: sqlite
    prefix: refunds
    env: PROD
