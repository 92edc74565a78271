"""The entry point of the scripts in `stages/`, and the stages that need the report or MLflow."""
