# Generated from the Rust types by `make crds`.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: campaigns.glassbox.dev
spec:
  group: glassbox.dev
  names:
    categories:
    - glassbox
    kind: Campaign
    plural: campaigns
    shortNames:
    - gbc
    singular: campaign
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.change
      name: Change
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.decisions.held
      name: Held
      type: integer
    - jsonPath: .status.decisions.recovered
      name: Recovered
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.prediction.held
      name: Would-Hold
      priority: 1
      type: integer
    - jsonPath: .spec.asset
      name: Asset
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One change to one asset, and the decisions that it hit.
        properties:
          spec:
            description: >-
              A change that the operator has seen (id), or one that you declare because
              DataHub cannot see it (window).
            properties:
              asset:
                description: The DataHub URN of the asset.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be a DataHub URN
                  rule: self.startsWith('urn:li:')
              changes:
                description: "Written by the operator: the 16 most serious things that the change did."
                items:
                  description: One thing that a change did.
                  properties:
                    field:
                      description: The field that it was done to. Absent for the whole asset.
                      maxLength: 256
                      nullable: true
                      type: string
                    kind:
                      description: What was done.
                      maxLength: 64
                      type: string
                  required:
                  - kind
                  type: object
                maxItems: 16
                type: array
              dryRun:
                default: false
                description: Only count the decisions that would be held.
                type: boolean
              fields:
                description: The fields that were wrong. Without any, the whole asset was.
                items:
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
              id:
                description: "Written by the operator: the campaign's id."
                maxLength: 128
                nullable: true
                pattern: ^gbx:invalidation:sha256:[0-9a-f]{64}$
                type: string
              occurredAt:
                description: "Written by the operator: when DataHub recorded the change."
                format: date-time
                maxLength: 64
                nullable: true
                type: string
              reason:
                description: What was wrong, for the audit trail.
                maxLength: 1024
                minLength: 1
                nullable: true
                type: string
              summary:
                description: "Written by the operator: the change, in a few words."
                maxLength: 256
                nullable: true
                type: string
              window:
                description: When they were wrong. Decisions that read them in this time are held.
                nullable: true
                properties:
                  from:
                    description: Its start. Without one, it reaches back for ever.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  to:
                    description: Its end, which may be in the future.
                    format: date-time
                    maxLength: 64
                    type: string
                required:
                - to
                type: object
                x-kubernetes-validations:
                - message: from must not be later than to
                  rule: "!has(self.from) || self.from <= self.to"
            required:
            - asset
            type: object
            x-kubernetes-validations:
            - message: give a window and a reason; id is for the campaigns that the operator makes
              rule: "has(self.id) ? !has(self.window) && !has(self.fields) && !self.dryRun : has(self.window) && has(self.reason)"
            - message: a Campaign's spec is immutable, except for turning dryRun off
              rule: "(has(self.asset) ? has(oldSelf.asset) && self.asset == oldSelf.asset : !has(oldSelf.asset)) && (has(self.fields) ? has(oldSelf.fields) && self.fields == oldSelf.fields : !has(oldSelf.fields)) && (has(self.window) ? has(oldSelf.window) && self.window == oldSelf.window : !has(oldSelf.window)) && (has(self.reason) ? has(oldSelf.reason) && self.reason == oldSelf.reason : !has(oldSelf.reason)) && (has(self.id) ? has(oldSelf.id) && self.id == oldSelf.id : !has(oldSelf.id)) && (has(self.occurredAt) ? has(oldSelf.occurredAt) && self.occurredAt == oldSelf.occurredAt : !has(oldSelf.occurredAt)) && (has(self.summary) ? has(oldSelf.summary) && self.summary == oldSelf.summary : !has(oldSelf.summary)) && (has(self.changes) ? has(oldSelf.changes) && self.changes == oldSelf.changes : !has(oldSelf.changes)) && (oldSelf.dryRun || !self.dryRun)"
          status:
            default:
              observedGeneration: -1
            description: What the operator last observed.
            nullable: true
            properties:
              change:
                description: The change, in a few words.
                nullable: true
                type: string
              conditions:
                description: Ready, with Reconciling or Stalled while either is true.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              decisions:
                description: The decisions of all its quarantines.
                nullable: true
                properties:
                  atRisk:
                    description: Held because something that they may have read has changed.
                    format: int64
                    type: integer
                  held:
                    description: "Still held: the sum of stale, atRisk and unknown."
                    format: int64
                    type: integer
                  recovered:
                    description: Replaced by a replay.
                    format: int64
                    type: integer
                  released:
                    description: Let stand by a signed release.
                    format: int64
                    type: integer
                  stale:
                    description: Held because something that they were seen to read has changed.
                    format: int64
                    type: integer
                  unknown:
                    description: Held because it cannot be told what they read.
                    format: int64
                    type: integer
                required:
                - atRisk
                - held
                - recovered
                - released
                - stale
                - unknown
                type: object
              id:
                description: The campaign's id, once it is recorded.
                nullable: true
                type: string
              incident:
                description: The URN of its incident, once that has been read back from DataHub.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                description: >-
                  The generation that this status describes, or -1 before the operator has seen
                  the object.
                format: int64
                type: integer
              phase:
                description: Where the object stands, in one word.
                type: string
              prediction:
                description: For a dry run, the decisions that would be held. None of them is.
                nullable: true
                properties:
                  atRisk:
                    description: Held because something that they may have read has changed.
                    format: int64
                    type: integer
                  held:
                    description: "Still held: the sum of stale, atRisk and unknown."
                    format: int64
                    type: integer
                  recovered:
                    description: Replaced by a replay.
                    format: int64
                    type: integer
                  released:
                    description: Let stand by a signed release.
                    format: int64
                    type: integer
                  stale:
                    description: Held because something that they were seen to read has changed.
                    format: int64
                    type: integer
                  unknown:
                    description: Held because it cannot be told what they read.
                    format: int64
                    type: integer
                required:
                - atRisk
                - held
                - recovered
                - released
                - stale
                - unknown
                type: object
              quarantines:
                description: The names of up to 16 of its quarantines.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Campaign
        type: object
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: quarantines.glassbox.dev
spec:
  group: glassbox.dev
  names:
    categories:
    - glassbox
    kind: Quarantine
    plural: quarantines
    shortNames:
    - gbq
    singular: quarantine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.agent
      name: Agent
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.decisions.stale
      name: Stale
      type: integer
    - jsonPath: .status.decisions.atRisk
      name: At-Risk
      type: integer
    - jsonPath: .status.decisions.recovered
      name: Recovered
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.decisions.released
      name: Released
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A hold on decisions, until they are recovered or released.
        properties:
          spec:
            description: |-
              Which decisions are held: a campaign's of one agent, some by receipt, or an agent's in a window.
              The hold is in the database, so deleting this object releases nothing.
            properties:
              agent:
                description: The agent that made them.
                maxLength: 512
                minLength: 1
                nullable: true
                type: string
              campaign:
                description: "Written by the operator: the id of the campaign that holds the decisions."
                maxLength: 128
                nullable: true
                pattern: ^gbx:invalidation:sha256:[0-9a-f]{64}$
                type: string
              reason:
                description: Why they are held, for the audit trail.
                maxLength: 1024
                minLength: 1
                nullable: true
                type: string
              receipts:
                description: Their receipt ids.
                items:
                  maxLength: 96
                  pattern: ^gbx:receipt:sha256:[0-9a-f]{64}$
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
              release:
                description: >-
                  Lifts the hold, as `glassbox release` signs it. Taking it away again changes
                  nothing.
                nullable: true
                properties:
                  asOf:
                    default: ""
                    description: The time of the newest finding that is covered.
                    maxLength: 64
                    type: string
                  decisions:
                    default: 0
                    description: How many were held.
                    format: int64
                    type: integer
                  installation:
                    default: ""
                    description: The id of the GlassBox database that holds them.
                    maxLength: 32
                    type: string
                  reason:
                    description: Why they may stand.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  signatures:
                    default: []
                    description: The approvers' signatures.
                    items:
                      description: One approver's Ed25519 signature.
                      properties:
                        keyId:
                          description: The key's id in the approvers' trust policy.
                          maxLength: 128
                          type: string
                        publicKey:
                          description: The key, in base64url.
                          maxLength: 43
                          type: string
                        value:
                          description: The signature, in base64url.
                          maxLength: 86
                          type: string
                      required:
                      - keyId
                      - publicKey
                      - value
                      type: object
                    maxItems: 16
                    type: array
                required:
                - reason
                type: object
              window:
                description: When that agent made them.
                nullable: true
                properties:
                  from:
                    description: Its start. Without one, it reaches back for ever.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  to:
                    description: Its end, which may be in the future.
                    format: date-time
                    maxLength: 64
                    type: string
                required:
                - to
                type: object
                x-kubernetes-validations:
                - message: from must not be later than to
                  rule: "!has(self.from) || self.from <= self.to"
            type: object
            x-kubernetes-validations:
            - message: give receipts and a reason, or an agent, a window and a reason
              rule: "has(self.campaign) ? has(self.agent) && !has(self.receipts) && !has(self.window) && !has(self.reason) : has(self.reason) && has(self.receipts) != has(self.agent) && has(self.agent) == has(self.window)"
            - message: a Quarantine's spec is immutable, except for its release
              rule: "(has(self.campaign) ? has(oldSelf.campaign) && self.campaign == oldSelf.campaign : !has(oldSelf.campaign)) && (has(self.agent) ? has(oldSelf.agent) && self.agent == oldSelf.agent : !has(oldSelf.agent)) && (has(self.receipts) ? has(oldSelf.receipts) && self.receipts == oldSelf.receipts : !has(oldSelf.receipts)) && (has(self.window) ? has(oldSelf.window) && self.window == oldSelf.window : !has(oldSelf.window)) && (has(self.reason) ? has(oldSelf.reason) && self.reason == oldSelf.reason : !has(oldSelf.reason))"
          status:
            default:
              observedGeneration: -1
            description: What the operator last observed.
            nullable: true
            properties:
              asOf:
                description: The time of its newest finding.
                nullable: true
                type: string
              campaign:
                description: The id of its campaign.
                nullable: true
                type: string
              conditions:
                description: Ready, with Reconciling or Stalled while either is true.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              decisions:
                description: Its decisions.
                nullable: true
                properties:
                  atRisk:
                    description: Held because something that they may have read has changed.
                    format: int64
                    type: integer
                  held:
                    description: "Still held: the sum of stale, atRisk and unknown."
                    format: int64
                    type: integer
                  recovered:
                    description: Replaced by a replay.
                    format: int64
                    type: integer
                  released:
                    description: Let stand by a signed release.
                    format: int64
                    type: integer
                  stale:
                    description: Held because something that they were seen to read has changed.
                    format: int64
                    type: integer
                  unknown:
                    description: Held because it cannot be told what they read.
                    format: int64
                    type: integer
                required:
                - atRisk
                - held
                - recovered
                - released
                - stale
                - unknown
                type: object
              installation:
                description: The id of the GlassBox database that holds it.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                description: >-
                  The generation that this status describes, or -1 before the operator has seen
                  the object.
                format: int64
                type: integer
              phase:
                description: Where the object stands, in one word.
                type: string
              sample:
                description: The receipt ids of up to five that are still held.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Quarantine
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.campaign
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replayapprovals.glassbox.dev
spec:
  group: glassbox.dev
  names:
    categories:
    - glassbox
    kind: ReplayApproval
    plural: replayapprovals
    shortNames:
    - gba
    singular: replayapproval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .spec.quarantine
      name: Quarantine
      priority: 1
      type: string
    - jsonPath: .spec.expiresAt
      name: Expires
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Signed, expiring consent to recover the decisions of one plan.
        properties:
          spec:
            description: >-
              Consent to one plan, as `glassbox replay approve` writes it. The signatures
              cover every field but `revoked`.
            properties:
              adopted:
                default: 0
                description: How many of them it recovers by adopting a fresh production run.
                format: int64
                minimum: 0.0
                type: integer
              decisions:
                description: How many decisions the plan recovers.
                format: int64
                minimum: 1.0
                type: integer
              expiresAt:
                description: When consent ends.
                format: date-time
                maxLength: 64
                type: string
              image:
                description: The image that replays the others, pinned by digest.
                maxLength: 512
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: >-
                    must be pinned by digest, as repository@sha256:<64 hex digits>; a tag can be
                    moved
                  rule: self.matches('^[^@ ]+@sha256:[0-9a-f]{64}$')
              installation:
                description: The id of the GlassBox database that holds the plan.
                maxLength: 32
                pattern: ^[0-9a-f]{32}$
                type: string
              plan:
                description: "The plan's id: the digest of its content."
                maxLength: 128
                pattern: ^gbx:replay-plan:sha256:[0-9a-f]{64}$
                type: string
              quarantine:
                description: The quarantine that the plan recovers from.
                maxLength: 63
                minLength: 1
                type: string
              reason:
                description: Why, in the approver's words.
                maxLength: 1024
                type: string
              revoked:
                default: false
                description: Withdraws consent for good. Decisions that were already recovered stay so.
                type: boolean
              signatures:
                default: []
                description: The approvers' signatures.
                items:
                  description: One approver's Ed25519 signature.
                  properties:
                    keyId:
                      description: The key's id in the approvers' trust policy.
                      maxLength: 128
                      type: string
                    publicKey:
                      description: The key, in base64url.
                      maxLength: 43
                      type: string
                    value:
                      description: The signature, in base64url.
                      maxLength: 86
                      type: string
                  required:
                  - keyId
                  - publicKey
                  - value
                  type: object
                maxItems: 16
                type: array
            required:
            - decisions
            - expiresAt
            - installation
            - plan
            - quarantine
            - reason
            type: object
            x-kubernetes-validations:
            - message: a ReplayApproval's spec is immutable, except for setting revoked
              rule: "(has(self.quarantine) ? has(oldSelf.quarantine) && self.quarantine == oldSelf.quarantine : !has(oldSelf.quarantine)) && (has(self.decisions) ? has(oldSelf.decisions) && self.decisions == oldSelf.decisions : !has(oldSelf.decisions)) && (has(self.adopted) ? has(oldSelf.adopted) && self.adopted == oldSelf.adopted : !has(oldSelf.adopted)) && (has(self.image) ? has(oldSelf.image) && self.image == oldSelf.image : !has(oldSelf.image)) && (has(self.reason) ? has(oldSelf.reason) && self.reason == oldSelf.reason : !has(oldSelf.reason)) && (has(self.expiresAt) ? has(oldSelf.expiresAt) && self.expiresAt == oldSelf.expiresAt : !has(oldSelf.expiresAt)) && (has(self.plan) ? has(oldSelf.plan) && self.plan == oldSelf.plan : !has(oldSelf.plan)) && (has(self.installation) ? has(oldSelf.installation) && self.installation == oldSelf.installation : !has(oldSelf.installation)) && (has(self.signatures) ? has(oldSelf.signatures) && self.signatures == oldSelf.signatures : !has(oldSelf.signatures))"
            - message: a revocation cannot be undone
              rule: self.revoked || !oldSelf.revoked
          status:
            default:
              observedGeneration: -1
            description: What the operator last observed.
            nullable: true
            properties:
              changed:
                description: Those of them whose output is not what it was.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: Ready, with Reconciling or Stalled while either is true.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failed:
                description: Decisions that were tried and stay held.
                format: int64
                nullable: true
                type: integer
              id:
                description: The approval's id, by which the database and the audit trail know it.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                description: >-
                  The generation that this status describes, or -1 before the operator has seen
                  the object.
                format: int64
                type: integer
              phase:
                description: Where the object stands, in one word.
                type: string
              recovered:
                description: Decisions that now have a successor.
                format: int64
                nullable: true
                type: integer
              stateMachine:
                description: The version of the state machine whose stage is the phase.
                nullable: true
                type: string
              unchanged:
                description: Those whose output is the same, or equivalent by the plan's policy.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ReplayApproval
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.quarantine
    served: true
    storage: true
    subresources:
      status: {}
