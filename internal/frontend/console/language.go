package console

import (
	"net/http"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

// functionHelp is what completion shows of a function.
type functionHelp struct {
	Names      []string `json:"names"`
	Dialect    string   `json:"dialect,omitempty"`
	Signatures []string `json:"signatures,omitempty"`
	Help       string   `json:"help"`
}

// describeLanguage lists the words that the editor completes, beside the catalog's.
func describeLanguage(w http.ResponseWriter, _ *http.Request) {
	dialects := []string{"", "standard", "pinot"}
	functions := []functionHelp{
		{Names: bind.TableFunctions(), Help: "A table function."},
		{Names: bind.WindowFunctions(), Help: "A window function."},
	}
	for _, def := range aggregate.Defs() {
		functions = append(functions, functionHelp{append([]string{def.Name}, def.Aliases...), dialects[def.Dialect], def.Signatures, def.Help})
	}
	for _, def := range function.All() {
		help := functionHelp{Names: append([]string{def.Name}, def.Aliases...), Dialect: dialects[def.Dialect], Help: def.Help}
		for _, overload := range def.Overloads {
			help.Signatures = append(help.Signatures, overload.Signature)
		}
		functions = append(functions, help)
	}
	httpapi.WriteJSON(w, http.StatusOK, map[string]any{"keywords": sql.Keywords, "functions": functions, "options": session.Names()})
}
