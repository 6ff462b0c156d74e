"""One call of `execute_plan` or `rollback_plan`: where storage, safety and the engine meet."""
