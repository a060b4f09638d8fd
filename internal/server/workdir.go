package server

import "github.com/sandlot/sandlot/api"

const workDirInstructions = `## The workspace's real path

Whatever is said above, a command finds the workspace in its starting folder, ` + "`$SANDLOT_WORKSPACE_DIR`, and home in `$HOME`.\n" +
	"`/workspace` and `/home/user` lead there only in the paths of file tools and in a command's working folder.\n"

// describeWorkDir tells agents if the driver's machines have no /workspace.
func (s *services) describeWorkDir() {
	if dir := s.driver.Capabilities().WorkDir; dir != "" && dir != api.WorkspaceDir {
		s.Instructions.Add(workDirInstructions)
	}
}
