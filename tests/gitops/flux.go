package main

import (
	"context"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// flux is the applier of Flux's kustomize-controller, which also acts in the name of another user.
func flux(user string) *ssa.ResourceManager {
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	config.Impersonate.UserName = user
	config.QPS = -1
	cluster := must(client.New(config, client.Options{}))
	poller := polling.NewStatusPoller(cluster, cluster.RESTMapper(), polling.Options{})
	owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
	return ssa.NewResourceManager(cluster, poller, owner)
}

func apply(manager *ssa.ResourceManager, objects []object) map[string]string {
	manager.SetOwnerLabels(objects, "recalls", "glassbox")
	options := ssa.DefaultApplyOptions()
	// Flux undoes what was edited with kubectl.
	options.Cleanup.FieldManagers = []ssa.FieldManager{
		{Name: "kubectl", OperationType: "Apply"},
		{Name: "kubectl", OperationType: "Update"},
	}
	return actions(must(manager.ApplyAllStaged(context.Background(), objects, options)))
}

func prune(manager *ssa.ResourceManager, objects []object) map[string]string {
	changes := must(manager.DeleteAll(context.Background(), objects, ssa.DefaultDeleteOptions()))
	check(manager.WaitForTermination(objects, patience))
	return actions(changes)
}

func wait(manager *ssa.ResourceManager, objects []object) {
	check(manager.Wait(objects, patience))
}

var patience = ssa.WaitOptions{Interval: 200 * time.Millisecond, Timeout: 3 * time.Minute, FailFast: true}

func actions(changes *ssa.ChangeSet) map[string]string {
	actions := map[string]string{}
	for _, change := range changes.Entries {
		actions[change.ObjMetadata.Name] = change.Action.String()
	}
	return actions
}
