# An Indexed Job in which three pods share the sweep. AGENT_IMAGE stands for an image that has
# retrytrap, your agent, and retrytrap.yaml in its working folder. The claim retrytrap-results must
# be one that all pods can write to. Once the Job has ended, wherever that volume is mounted:
#     retrytrap report --project retrytrap.yaml /results/JOB-UID/*
apiVersion: batch/v1
kind: Job
metadata:
  name: retrytrap
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A shard with a finding is not tried again, and does not stop the others (Kubernetes 1.29).
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: AGENT_IMAGE
          env:
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          # Kubernetes counts from 0. The store is written locally, as LMDB is not made for
          # network file systems.
          command:
            - sh
            - -c
            - |
              shard=$((JOB_COMPLETION_INDEX + 1)) out=$(mktemp -d) status=0
              retrytrap check --shard "$shard/3" --out "$out/$shard" || status=$?
              mkdir -p "/results/$JOB_UID" && cp -R "$out/$shard" "/results/$JOB_UID" || exit 2
              exit "$status"
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: retrytrap-results
