# Two parties and a coordinator. Each party has a network and a volume of its own, and sees only its own files.
# docs/deployment.md says how to make the folder that RANC_FEDERATION names.
name: ranc

x-participant: &participant
  image: ranc:0.1.0
  build:
    context: ../..
    dockerfile: deploy/compose/Dockerfile
  group_add: ["${RANC_GROUP:?set RANC_GROUP to the number of the group that may read the files}"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-party: &party
  <<: *participant
  command: [party, serve, /etc/ranc/party.toml]
  restart: unless-stopped
  stop_grace_period: 1m
  healthcheck:
    test: [CMD, ranc, party, health, /etc/ranc/party.toml]
    interval: 30s
    timeout: 20s
    start_period: 5m

services:
  bank:
    <<: *party
    networks: [bank]
    configs:
      - {source: party, target: /etc/ranc/party.toml}
    volumes:
      - ${RANC_FEDERATION:?set RANC_FEDERATION to the folder that ranc init wrote}/bank:/srv/ranc:ro
      - bank:/var/lib/ranc

  shop:
    <<: *party
    networks: [shop]
    configs:
      - {source: party, target: /etc/ranc/party.toml}
    volumes:
      - ${RANC_FEDERATION}/shop:/srv/ranc:ro
      - shop:/var/lib/ranc

  coordinator:
    <<: *participant
    profiles: [job]
    command: [run, /etc/ranc/job.toml, --resume]
    networks: [bank, shop]
    depends_on:
      bank: {condition: service_healthy}
      shop: {condition: service_healthy}
    configs:
      - {source: job, target: /etc/ranc/job.toml}
    volumes:
      - ${RANC_FEDERATION}/coordinator:/srv/ranc:ro
      - coordinator:/var/lib/ranc

configs:
  party: {file: party.toml}
  job: {file: job.toml}

networks:
  bank: {internal: true}
  shop: {internal: true}

volumes:
  bank:
  shop:
  coordinator:
