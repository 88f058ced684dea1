# A resource whose name starts with Quiet gives no finding, and each of the others does.
Transform: AWS::Serverless-2016-10-31
Globals: {Function: {Runtime: python3.7}}
Resources:
  AnyArn:
    Type: AWS::IAM::Role
    Properties: {AssumeRolePolicyDocument: {Statement: {Effect: Allow, Principal: '*', Condition: {ArnLike: {aws:PrincipalArn: '*'}}}}}
  AnyMfa:
    Type: AWS::IAM::Role
    Properties: {AssumeRolePolicyDocument: {Statement: {Effect: Allow, Principal: '*', Condition: {Bool: {aws:MultiFactorAuthPresent: true}}}}}
  AnyAddress:
    Type: AWS::SQS::QueuePolicy
    Properties: {PolicyDocument: {Statement: {Effect: Allow, Action: 'sqs:*', Principal: '*', Condition: {IpAddress: {aws:SourceIp: [0.0.0.0/0]}}}}}
  QuietNoAddress:
    Type: AWS::SQS::QueuePolicy
    Properties: {PolicyDocument: {Statement: {Effect: Allow, Action: 'sqs:*', Principal: '*', Condition: {NotIpAddress: {aws:SourceIp: 0.0.0.0/0}}}}}
  Tagged:
    Type: AWS::S3::BucketPolicy
    Properties:
      PolicyDocument:
        Statement: {Effect: Allow, Action: s3:GetObject, Principal: '*', Resource: 'arn:aws:s3:::site/public/*', Condition: {StringEquals: {s3:ExistingObjectTag/public: 'yes'}}}
  QuietOwnAccount:
    Type: AWS::KMS::Key
    Properties:
      KeyPolicy:
        Statement: {Effect: Allow, Action: kms:Decrypt, Principal: '*', Condition: {StringEquals: {kms:ViaService: s3.eu-west-1.amazonaws.com, kms:CallerAccount: !Ref AWS::AccountId}}}
  AnyMain:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
          Effect: Allow
          Principal: &github {Federated: 'arn:aws:iam::111111111111:oidc-provider/token.actions.githubusercontent.com'}
          Condition: {StringLike: {token.actions.githubusercontent.com:sub: 'repo:*:ref:refs/heads/main'}}
  QuietOneOwner:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: {Effect: Allow, Principal: *github, Condition: {StringLike: {token.actions.githubusercontent.com:sub: 'repo:acme/*:*'}}}
  NoBoundary:
    Type: AWS::IAM::Role
    Properties: {ManagedPolicyArns: ['arn:aws:iam::aws:policy/AdministratorAccess'], PermissionsBoundary: !Ref AWS::NoValue}
  QuietMaybeBoundary:
    Type: AWS::IAM::Role
    Properties: {ManagedPolicyArns: ['arn:aws:iam::aws:policy/AdministratorAccess'], PermissionsBoundary: !If [Prod, b, !Ref AWS::NoValue]}
  AllButS3:
    Type: AWS::IAM::Role
    Properties: {Policies: [{PolicyDocument: {Statement: {Effect: Allow, NotAction: 's3:*', Resource: '*'}}}]}
  QuietPowerUser:
    Type: AWS::IAM::Role
    Properties: {Policies: [{PolicyDocument: {Statement: {Effect: Allow, NotAction: ['iam:*', 'account:*'], Resource: '*'}}}]}
  SamAdmin: {Type: AWS::Serverless::Function, Properties: {Runtime: provided.al2023, Policies: [AdministratorAccess]}}
  SamOld: {Type: AWS::Serverless::Function, Properties: {Handler: main.run}}
  QuietSamImage: {Type: AWS::Serverless::Function, Properties: {PackageType: Image, Role: !Ref Role, Policies: AdministratorAccess}}
  Volume: {Type: AWS::EC2::Volume, DeletionPolicy: Retain, Properties: {Encrypted: no, SnapshotId: !Ref AWS::NoValue}}
  BesideChoice:
    Type: AWS::IAM::Role
    Properties:
      Policies:
        - PolicyDocument:
            Statement:
              - {Effect: Allow, Action: '*', Resource: '*'}
              - !If [Prod, {Effect: Allow, Action: 's3:GetObject', Resource: '*'}, !Ref AWS::NoValue]
  QuietMaybeDenied:
    Type: AWS::IAM::Role
    Properties:
      Policies:
        - PolicyDocument:
            Statement:
              - {Effect: Allow, Action: '*', Resource: '*'}
              - !If [Prod, {Effect: Deny, Action: 'iam:*', Resource: '*'}, !Ref AWS::NoValue]
  BesideDeny:
    Type: AWS::S3::BucketPolicy
    Properties:
      PolicyDocument:
        Statement: [{Effect: Allow, Action: 's3:GetObject', Principal: '*'}, {Effect: Deny, Action: 's3:Delete*', Principal: '*'}]
  QuietDenied:
    Type: AWS::S3::BucketPolicy
    Properties:
      PolicyDocument:
        Statement: [{Effect: Allow, Action: 's3:GetObject', Principal: '*'}, {Effect: Deny, Action: 'S3:get*', Principal: '*'}]
  UserCreationRole0A1B2C3D:
    Type: AWS::IAM::Role
    Metadata: {'aws:cdk:path': Api/UserCreationRole/Resource}
    Properties: {Policies: [{PolicyDocument: {Statement: {Effect: Allow, Action: 'iam:AttachUserPolicy', Resource: '*'}}}]}
  AnyFunction:
    Type: AWS::IAM::Role
    Properties:
      Policies:
        - PolicyDocument:
            Statement:
              - {Effect: Allow, Action: 'iam:PassRole', Resource: '*'}
              - {Effect: Allow, Action: 'lambda:*', Resource: 'arn:aws:lambda:*:*:function:*'}
  SamManaged: {Type: AWS::IAM::ManagedPolicy, Properties: {PolicyDocument: {Statement: {Effect: Allow, Action: '*', Resource: '*'}}}}
  QuietSamHolder: {Type: AWS::Serverless::Function, Properties: {PackageType: Image, Policies: [!Ref SamManaged]}}
  SamMachine: {Type: AWS::Serverless::StateMachine, Properties: {Policies: [AdministratorAccess]}}
  SamTrust:
    Type: AWS::Serverless::Function
    Properties: {PackageType: Image, AssumeRolePolicyDocument: {Statement: {Effect: Allow, Principal: '*'}}}
  TwoContainers:
    Type: AWS::ECS::TaskDefinition
    Properties:
      ContainerDefinitions:
        - Environment: [{Name: DB_PASSWORD, Value: one1one1one1}]
        - Environment: [{Name: DB_PASSWORD, Value: two2two2two2}]
  QuotedSub:
    Type: AWS::S3::BucketPolicy
    Properties:
      PolicyDocument: !Sub |
        {"Statement": {"Effect": "Allow", "Action": "s3:GetObject", "Principal": "*", "Resource": "${Site.Arn}/*"}}
  QuietQuoted:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: !Sub '{"Statement": {"Effect": "Allow", "Principal": {"AWS": "${Partner}"}}}'
  Quoted:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: '{"Statement": {"Effect": "Allow", "Principal": "*"}}'
