package rest

import "net/http"

// mcpPath is no part of the OpenAPI file, since it has a protocol of its own.
const mcpPath = "/mcp"

// addMCP hands /mcp to its own front door, once the caller is admitted.
func (r *routes) addMCP() {
	r.table[mcpPath] = route{id: "mcp", repeat: rerun}
	r.mux.HandleFunc(mcpPath, func(w http.ResponseWriter, req *http.Request) {
		credentials, _ := CredentialsOf(req.Header) // which have been admitted
		if err := r.MCP(w, req, credentials); err != nil {
			writeProblem(w, req, err)
		}
	})
}
