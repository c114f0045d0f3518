slicerMacroBuildScriptedModule(NAME CSliceGen SCRIPTS CSliceGen.py)
