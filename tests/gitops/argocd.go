package main

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

// health runs the check that Argo CD would choose for an object, in Argo CD's interpreter, and
// returns "status: message". A check has Lua's base library, and must do without the others.
func health(configMap, it object) string {
	kind := it.GroupVersionKind()
	key := fmt.Sprintf("resource.customizations.health.%s_%s", kind.Group, kind.Kind)
	script := configMap.Object["data"].(map[string]any)[key].(string)

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, it.Object))
	check(state.DoString(script))
	result := state.Get(-1)
	return fmt.Sprintf("%s: %s", state.GetField(result, "status"), state.GetField(result, "message"))
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for name, member := range value {
			table.RawSetString(name, toLua(state, member))
		}
		return table
	}
	return lua.LNil
}
