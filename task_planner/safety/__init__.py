"""What a plan would do: findings, rules and the readers of shell, SQL and Python."""
