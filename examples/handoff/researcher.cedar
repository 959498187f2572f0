@id("research")
permit (principal, action in [Action::"read", Action::"report.send"], resource);
