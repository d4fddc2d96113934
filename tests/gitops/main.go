// The libraries with which GitOps tools apply objects and judge them, behind one command. It reads
// the objects on standard input, and prints a verdict on each as JSON, by name.
//
//	gitops apply USER         apply them as Flux does
//	gitops prune USER         delete them as Flux does
//	gitops wait USER          wait for them as Flux does, and fail if one is stalled
//	gitops kstatus            judge them as Flux and Helm do
//	gitops argocd CONFIGMAP   judge them as Argo CD does, by the health checks in that file
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type object = *unstructured.Unstructured

func main() {
	log.SetFlags(0)
	objects := must(utils.ReadObjects(os.Stdin))
	var verdicts map[string]string
	switch os.Args[1] {
	case "apply":
		verdicts = apply(flux(os.Args[2]), objects)
	case "prune":
		verdicts = prune(flux(os.Args[2]), objects)
	case "wait":
		wait(flux(os.Args[2]), objects)
	case "kstatus":
		verdicts = judge(objects, func(it object) string { return must(status.Compute(it)).Status.String() })
	case "argocd":
		checks := must(utils.ReadObject(must(os.Open(os.Args[2]))))
		verdicts = judge(objects, func(it object) string { return health(checks, it) })
	default:
		log.Fatalf("there is no command %s", os.Args[1])
	}
	fmt.Println(string(must(json.Marshal(verdicts))))
}

func judge(objects []object, verdict func(object) string) map[string]string {
	verdicts := map[string]string{}
	for _, it := range objects {
		verdicts[it.GetName()] = verdict(it)
	}
	return verdicts
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
