//! A world with held decisions, and all that it takes to recover them.
//!
//! The sandbox is a task that speaks the launcher's protocol, so that a test can stop the control plane at
//! any point. Real containers and pods run the same code in `tests/local` and `tests/e2e`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use glassbox_control::{Authority, Control, Executor, ExecutorError, Job, Labels, PlanRequest, Sandbox, Values, admit};
use glassbox_dbom::{Digest, Name, ReceiptId, TrustPolicy, TrustedSigner};
use glassbox_replay::{Approval, Comparison, Corrections, Limits, Obstacle, Program, Progress, Statement};
use glassbox_service::{Notary, PolicyFile};
use glassbox_state::{Decision, Due, Duty};
use glassbox_test_support::{Engine, dataset, decision, signer};
use glassbox_values::ValueStore;
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio_util::sync::CancellationToken;

use crate::world::{World, retyped, soon};

/// The steps of a recovery after its execution, in order.
pub const PUBLICATIONS: [Duty; 4] = [Duty::Receipt, Duty::Supersession, Duty::Tag, Duty::Incident];

/// Prices a decision at its amount, and crashes on a negative one.
#[derive(Clone, Default)]
pub struct Pricer {
    pub sandboxes: Arc<AtomicUsize>,
}

impl Executor for Pricer {
    async fn start(&self, _: Job<'_>) -> Result<Sandbox, ExecutorError> {
        self.sandboxes.fetch_add(1, SeqCst);
        let ((input, requests), (mut frames, output)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        tokio::spawn(async move {
            let (mut requests, mut frame) =
                (BufReader::new(requests).lines(), json!({"confined": {"architecture": "test", "uid": 1}}));
            while frames.write_all(format!("{frame}\n").as_bytes()).await.is_ok()
                && let Ok(Some(request)) = requests.next_line().await
            {
                let amount = serde_json::from_str::<Value>(&request).unwrap()["evidence"][0]["value"].take();
                frame = if amount.as_f64() < Some(0.0) {
                    json!({"failed": "CRASHED"})
                } else {
                    json!({"output": {"price": amount}})
                };
            }
        });
        let (input, output) = (Box::pin(input), Box::pin(output));
        Ok(Sandbox { runtime: "TEST", observed_image_id: String::new(), input, output, connection: Box::new(()) })
    }

    async fn remove(&self, _: &Labels) -> Result<(), ExecutorError> {
        Ok(())
    }
}

pub struct Clinic {
    pub world: World,
    pub control: Control<Pricer>,
    /// The receipts of `run-0`, `run-1` and so on. Each read an amount of 10, and is stale.
    pub held: Vec<ReceiptId>,
    pub comparison: Comparison,
    /// Which of the first decision's findings is planned for.
    pub finding: usize,
    shelf: ValueStore,
    _directory: TempDir,
}

impl Clinic {
    pub async fn new(engine: Engine, decisions: usize) -> Self {
        let (world, directory) = (World::new(engine).await, tempfile::tempdir().unwrap());
        let trusted =
            ["receipts", "ada"].map(|name| TrustedSigner::active(&signer(name), Timestamp::UNIX_EPOCH.into()));
        let path = directory.path().join("policy.json");
        std::fs::write(&path, json!(TrustPolicy::new("test".parse().unwrap(), 1, trusted.into()).unwrap()).to_string())
            .unwrap();
        let (policy, shelf) = (PolicyFile::new(path), ValueStore::new(directory.path()));
        let control = Control {
            publisher: world.publisher.clone(),
            notary: Notary::new(None, &signer("receipts").expose_private_key().into(), policy.clone()).unwrap(),
            authority: Authority { approvers: policy, repositories: Vec::new() },
            values: Some(Values::new(shelf.clone(), None).unwrap()),
            executor: Pricer::default(),
        };
        let mut clinic = Self {
            world,
            control,
            held: Vec::new(),
            comparison: Comparison::default(),
            finding: 0,
            shelf,
            _directory: directory,
        };
        for number in 0..decisions {
            let receipt = clinic.decide(&format!("run-{number}"), 10, Timestamp::UNIX_EPOCH).await;
            clinic.held.push(receipt);
        }
        clinic.world.settle().await;
        clinic.world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
        clinic.world.settle().await;
        clinic
    }

    /// Registers a run that read `amount` at `time`.
    pub async fn decide(&self, run: &str, amount: i32, time: Timestamp) -> ReceiptId {
        let [input, read, output] =
            [json!(run), json!(amount), json!({"price": amount})].map(|it| self.shelf.put(&it).unwrap());
        let made =
            decision(run).reads(&dataset("orders").field("amount"), time).claiming(|it| it.input_digest = Some(input));
        let made = made.with(|it| {
            (it.evidence[0].representation_digest, it.output.digest) = (Some(read.into()), output.into());
            (it.run.started_at, it.run.ended_at) = (time.into(), Some(time.into()));
        });
        self.world.register(&made).await
    }

    pub fn with_input(&self, made: glassbox_test_support::Decision) -> glassbox_test_support::Decision {
        made.claiming(|claims| claims.input_digest = Some(self.shelf.put(&Value::Null).unwrap()))
    }

    pub async fn decision(&self, id: ReceiptId) -> Decision {
        self.world.store().decisions(&[id]).await.unwrap().remove(&id).unwrap()
    }

    /// A signed plan of these corrections, and what it leaves out.
    pub async fn plan(&self, corrections: &Value) -> (Approval, Vec<Obstacle>) {
        let image = format!("sha256:{}", Digest::of("image")).parse().unwrap();
        let request = PlanRequest {
            campaign: self.decision(self.held[0]).await.findings[self.finding].campaign,
            agent: Name::new("pricer"),
            corrections: Corrections::parse(corrections.to_string().as_bytes()).unwrap(),
            program: Some(Program { image, command: Vec::new(), limits: Limits::default(), parallelism: 3 }),
            comparison: self.comparison.clone(),
        };
        let (signers, values) = (self.control.notary.policy().load().unwrap(), self.control.values.as_ref());
        let draft = glassbox_control::plan(self.world.store(), &signers, values, request).await.unwrap();
        let statement =
            Statement::new(&draft.plan, "It was cents.".to_owned(), soon() + jiff::SignedDuration::from_hours(1));
        let mut approval = Approval { statement, signatures: Vec::new() };
        approval.sign(&signer("ada"));
        (approval, draft.decisions.into_iter().filter_map(|(.., step)| step.err()).collect())
    }

    /// Applies an approval that corrects the amount of each run in turn.
    pub async fn approve(&self, amounts: &[f64]) -> Approval {
        let entry = |(number, amount)| json!({"run": format!("run-{number}"), "values": {"amount": amount}});
        let (approval, _) = self.plan(&amounts.iter().enumerate().map(entry).collect()).await;
        self.progress(&approval).await;
        approval
    }

    /// Applies an approval, or applies it again.
    pub async fn progress(&self, approval: &Approval) -> Progress {
        admit(self.world.store(), &self.control.authority, approval, false).await.unwrap().unwrap()
    }

    pub async fn execute(&self) -> bool {
        self.control.replay_next(&CancellationToken::new()).await.unwrap()
    }

    pub async fn publish(&self, duty: Duty) {
        assert!(self.world.publisher.work(duty, Due::Eventually, 999).await.unwrap().values().all(Result::is_ok));
    }

    pub async fn finish(&self, approval: &Approval) -> Progress {
        while self.execute().await {}
        for duty in PUBLICATIONS {
            self.publish(duty).await;
        }
        self.progress(approval).await
    }
}
